from datetime import UTC, datetime
from random import Random

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from detection.records import DAY, HOUR, Forget, Post
from detection.tidying import Tidier, titles
from tests.boards import BOARD, NOW, alerts, by_time, detector, threads, usual
from tests.detection.methods.live.test_method import OUTAGE
from tests.detection.test_detector import messages, pieces
from tests.stored import Stored

TALK = list(usual(NOW - 60 * DAY, NOW))
INCIDENT = [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in threads(*OUTAGE)]
TEMPLATES = [
    "{text}<p>Stats: written by <a href='/u/{author}'>{author}</a> — {at:%a %b %d, %Y %I:%M %p}</p><hr />",
    "{text}\n\n{at:%A %d %B %Y}, sent by {author} from the web",
    "{text} -- via Forumware, on {at:%a %d %b} at {at:%H:%M}",
    "{text}<br>发表于 {at:%Y年%m月%d日 %H:%M} 由 {author}",
    "Verfasst von {author} um {at:%H:%M} am {at:%d. %B}<br>{text}",
    "<p>shared by <a href='/u'>{author}</a><br>{at.minute} points | <a href='/c'>replies</a></p>{text}",
    "From {author} at {at:%H:%M}\n{text}\nRead the whole thread at https://forum.example/{at:%s}",
]


def tidied(posts):
    posts = list(posts)
    Tidier().tidy(posts, range(len(posts)))
    return posts


def dressed(posts, template=TEMPLATES[0]):
    def text(post):
        return template.format(
            text=post.text, author=post.author, at=datetime.fromtimestamp(post.created_at, UTC)
        )

    return [replace(post, text=text(post)) for post in posts]


def with_repeated_titles(posts, prefix=""):
    """Each thread has a title of its own, and no post names its thread."""
    opened = {post.thread_id: f"{post.title} ({post.thread_id})" for post in posts if post.title}
    return [
        replace(post, thread_id="", title=prefix * (not post.title) + opened[post.thread_id])
        for post in posts
        if post.thread_id in opened
    ]


def words(text):
    for tag in "<p>", "</p>", "<br>":
        text = text.replace(tag, " ")
    return "".join(filter(str.isalnum, text))


def flood(text="", title="", start=NOW, count=900):
    """A day and a half of it."""
    return [Post(f"f{n}", BOARD, start + n * 144, text, title, "", f"victim{n}") for n in range(count)]


def test_plain_talk_is_left_as_it_is():
    assert tidied(TALK) == TALK


@pytest.mark.parametrize("template", TEMPLATES)
def test_a_template_is_learnt_from_the_first_posts_and_costs_no_other_word(template):
    found = tidied(dressed(TALK, template))
    assert [words(post.text) for post in found[12:]] == [words(post.text) for post in TALK[12:]]


def test_a_template_that_comes_later_is_learnt_and_one_that_goes_is_forgotten():
    posts = list(usual(NOW - 150 * DAY, NOW))
    third, tidier = len(posts) // 3, Tidier()
    found = posts[:third] + dressed(posts[third : 2 * third]) + posts[2 * third :]
    tidier.tidy(found, range(len(found)))
    assert "Stats" in found[third].text
    assert words(found[2 * third - 1].text) == words(posts[2 * third - 1].text)
    assert found[2 * third :] == posts[2 * third :]
    assert not any(edge.template for edge in tidier.templates.edges)


@pytest.mark.parametrize("history", [0, 500, 516, 1800])
@pytest.mark.parametrize("text", ["The app is down", "The app is down\nError 503 again"])
def test_a_flood_of_one_sentence_is_no_template(history, text):
    posts = TALK[-history:] * bool(history) + flood(text)
    assert tidied(posts) == posts


def test_a_flood_that_begins_alike_and_goes_on_in_own_words_is_no_template():
    floods = [
        replace(post, text=f"The app is down. {own.text}") for post, own in zip(flood(), TALK, strict=False)
    ]
    assert tidied(TALK + floods) == TALK + floods


def test_what_people_write_into_a_form_stays():
    found = tidied(dressed(TALK, "What went wrong: {text}"))
    assert all(words(post.text) in words(tidy.text) for post, tidy in zip(TALK, found, strict=True))


@pytest.mark.parametrize("prefix", ["", "Re: ", "Reply to: "])
def test_a_repeated_title_is_one_thread(prefix, monkeypatch):
    monkeypatch.setattr(titles, "RECENT_TITLES", 20)
    truth = {post.id: post for post in TALK}
    found = tidied(with_repeated_titles(TALK, prefix))[100:]
    assert all(bool(post.title) == bool(truth[post.id].title) for post in found)
    pairs = {(post.thread_id, truth[post.id].thread_id) for post in found}
    assert len(pairs) == len(dict(pairs)) == len({real for _, real in pairs})


def test_titles_that_begin_to_repeat_later_are_learnt_within_days():
    posts = [replace(post, title="") for post in TALK[:50]] + with_repeated_titles(TALK[200:])
    assert all(post.thread_id for post in tidied(posts)[250:])


def test_a_short_title_is_a_new_thread_after_a_month():
    again = [Post(f"n{day}", BOARD, NOW + day * DAY, "words", "Site down") for day in (0, 1, 40)]
    first, reply, anew = tidied(with_repeated_titles(TALK) + again)[-3:]
    assert [post.title for post in (first, reply, anew)] == ["Site down", "", "Site down"]
    assert first.thread_id == reply.thread_id != anew.thread_id


def test_reviews_and_reports_that_share_titles_stay_apart():
    random = Random(0)
    reviews = [
        replace(post, thread_id="", title=random.choice(["Terrible", "Great app", "Meh"]))
        for post in TALK[:150]
    ]
    reports = [
        replace(post, title=f"The app is down again {random.randrange(12)}") for post in flood("words")
    ]
    assert tidied(reviews + reports) == reviews + reports


def test_posts_that_are_sent_twice_are_no_replies():
    links = [Post(str(n // 2), BOARD, NOW + n, "", f"A long title about matter {n // 2}") for n in range(100)]
    assert tidied(links) == links


def test_its_memory_is_bounded_and_holds_no_text(monkeypatch):
    monkeypatch.setattr(titles, "OLDER_TITLES", 100)
    posts = [Post(str(n), BOARD, NOW + n, "secret", f"A long secret title {n // 2}") for n in range(6000)]
    (tidier := Tidier()).tidy(posts, range(len(posts)))
    stored = msgpack.encode(tidier)
    assert (len(stored) < 10_000, b"secret" in stored) == (True, False)


def test_a_board_gives_the_same_topics_in_each_shape():
    def told(posts):
        return [(topic.at, topic.post_count) for topic in alerts(detector().process(posts).topics)]

    shaped = with_repeated_titles(TALK + INCIDENT)
    clean = {post.id: post for post in TALK + INCIDENT}
    plain = [replace(clean[post.id], title=clean[post.id].title and post.title) for post in shaped]
    assert told(plain) == told(shaped) == told(dressed(plain)) == told(dressed(shaped)) != []


@pytest.mark.parametrize("seed", range(2))
def test_batches_restarts_and_a_rebuild_change_nothing(seed):
    posts = dressed(with_repeated_titles(by_time([*TALK[-700:], *INCIDENT])))
    # History that comes late makes the board postpone the posts behind it.
    log = posts[300:500] + posts[:300] + posts[500:] + [replace(posts[-1], id="last", created_at=NOW + HOUR)]
    before, stored, whole = [replace(post) for post in log], Stored(), Stored()
    outputs = [stored.restart().process(piece) for piece in pieces(log, Random(seed), 40)]
    assert messages(outputs) == messages([whole.process(log)]) != {}
    assert whole.detector.boards[BOARD].persistence.facts.tidier.count == len(log)
    assert stored.counts(BOARD) == whole.counts(BOARD)
    assert log == before


def test_an_erased_board_learns_anew_even_if_the_request_waited_for_a_rebuild():
    posts = dressed(with_repeated_titles(TALK[-700:]))
    before, after = posts[300:500] + posts[:300] + posts[500:600], posts[600:]
    whole, fresh = Stored(), Stored()
    whole.process([*before, Forget(BOARD), *after])
    fresh.process(after)
    one, other = (stored.detector.boards[BOARD].persistence.facts.tidier for stored in (whole, fresh))
    assert one == other
    assert whole.counts(BOARD) == fresh.counts(BOARD)

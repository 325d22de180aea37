"""Every figure of a message equals a plain computation from the topic's posts."""

import random
from collections import Counter, defaultdict
from functools import cache
from itertools import pairwise
from math import log
from statistics import fmean

import pytest
from msgspec.structs import replace

from burstwatch.demo.stories import forum
from detection.calendar import Calendar, date_of
from detection.messages import utc
from detection.records import DAY, HOUR, Tick
from detection.settings import PaperSettings
from detection.text import term_key
from tests.boards import NOW, alerts, cited, detector, play, replies, threads
from tests.detection.methods.live.test_policy import CALM, DOWN, GNOMES, MAIL, PAGE, Stage

ZONE = "Asia/Tokyo"
LOW_BARS = PaperSettings(term_sum=30, user_sum=3, user_dev=-1)


@cache
def told(seed, method):
    """Each message with its topic's posts at the time; all posts; and the keys of each post's terms."""
    chance = random.Random(seed)
    posts = list(forum(NOW - 8 * DAY, NOW + 7 * DAY, posts_a_day=150, seed=seed))
    # Some come late, and some have no author or thread.
    posts.sort(key=lambda post: post.created_at + chance.choice([0, 0, 0, 0, HOUR / 2]))
    posts = [replace(post, author="") if chance.random() < 0.05 else post for post in posts]
    running = detector(method=method, timezone=ZONE, sensitivity=4, paper=LOW_BARS)
    members, seen, terms, found = defaultdict(dict), defaultdict(dict), {}, []
    for post in posts:
        output = running.process([post])
        seen[post.board][post.id] = post
        memory = running.boards[post.board].ledger.memory
        first, count = memory.posts.rows[["first_token", "token_count"]][memory.posts.size[0] - 1].tolist()
        terms[post.board, post.id] = memory.features.rows["key"][
            memory.tokens.rows["feature"][first:][:count]
        ]
        for board, topic_id, ids in output.topic_posts:
            for other in members.values() if method == "live" else ():
                for id in ids:
                    other.pop((board, id), None)
            members[topic_id] |= {(board, id): seen[board][id] for id in ids}
        latest = {topic.topic_id: topic for topic in output.topics}
        found += [(topic, list(members[id].values())) for id, topic in latest.items()]
    return found, posts, terms


def power(term_sets):
    uses = Counter(term for its in term_sets for term in its)
    return sum(
        (len(its) + 1) / (len(its) + 2) * fmean([(1 + log(uses[term])) / uses[term] for term in its] or [1])
        for its in term_sets
    )


@pytest.mark.parametrize(("seed", "method"), [(1, "live"), (2, "live"), (3, "paper")])
def test_counts_series_evidence_and_community_follow_from_the_posts(seed, method):
    (found, _, terms), calendar = told(seed, method), Calendar(ZONE)
    assert len(found) > 40
    assert any(topic.community for topic, _ in found)
    for topic, posts in found:
        assert topic.post_count == len(posts)
        assert topic.thread_count == len({post.thread_id for post in posts})
        assert topic.author_count == len({post.author or (post.id,) for post in posts})
        assert topic.started_at == utc(min(post.created_at for post in posts))
        assert cited(topic) <= {post.id for post in posts}
        by_day = defaultdict(list)
        for post in posts:
            by_day[calendar.day(post.created_at)].append(terms[post.board, post.id].tolist())
        days = range(min(by_day), calendar.day(topic.at.timestamp()) + 1)
        assert topic.series.first_day == date_of(days[0])
        assert topic.series.values == pytest.approx([power(by_day[day]) for day in days], abs=0.006)
        if topic.community:
            written = sum(post.author in topic.community.authors for post in posts)
            assert topic.community.share == round(written / len(posts), 3) > 0
        if topic.hours:
            first = topic.hours.first_hour.timestamp()
            by_hour = Counter((post.created_at - first) // HOUR for post in posts)
            assert topic.hours.posts == [by_hour[hour] for hour in range(len(topic.hours.posts))]


def test_a_word_is_counted_in_the_posts_of_the_24_hours_that_describe_its_topic():
    found, posts, terms = told(1, "live")
    words = {
        (topic.board, topic.described_at.timestamp(), term.term, term.observed)
        for topic, _ in found
        for term in topic.terms
        if term.term.isalpha() and term.term.isascii()
    }
    assert len(words) > 50
    for board, until, word, observed in words:
        key, recent = term_key(word), [post for post in posts if until - DAY < post.created_at <= until]
        dates = [post.created_at for post in recent if post.board == board and key in terms[board, post.id]]
        # Some of the last half hour's had not come yet.
        assert sum(at < until - HOUR / 2 for at in dates) <= observed <= len(dates)


def test_a_topic_that_grows_in_its_thread_keeps_reporting():
    stage = Stage()
    stage.tell(GNOMES, CALM)
    posts = replies("t0", *(f"reply {number}" for number in range(600)), every=0.1, start=HOUR)
    output = stage.detector.process([stage.dated(post) for post in posts])
    sizes = [3] + [topic.post_count for topic in output.topics]
    assert sizes[-1] > 600 / 1.3
    assert all(1.25 * size <= larger <= 1.25 * size + 3 for size, larger in pairwise(sizes))


def test_the_last_message_describes_the_best_day():
    later = replies("t0", "thanks, my invoice looks fine", "what about the invoice layout?", start=2 * DAY)
    topics = play([*threads(*DOWN * 4, every=2), *later, *threads("Gnomes", start=12 * DAY, name="g")]).topics
    [alert] = alerts(topics)
    last = [topic for topic in topics if topic.topic_id == alert.topic_id][-1]
    assert (last.change, last.post_count) == ("closed", 14)
    assert last.described_at < utc(NOW + DAY)
    assert "ebmail" in last.headline
    assert last.terms[0].observed == 12 > last.terms[0].expected


def test_a_post_that_has_only_followed_moves_and_the_first_topic_says_so():
    stage = Stage()
    stage.tell(GNOMES, CALM)
    [held] = stage.post(replies("t0", "webmail login fails", start=HOUR))
    [grown] = stage.detector.process([Tick(stage.tracker.ledger.board, NOW + DAY)]).topics
    loser, alert = stage.propose([held, *stage.post(threads(*MAIL * 3, start=DAY, name="m"))], PAGE)
    assert (grown.post_count, loser.post_count, alert.post_count) == (4, 3, 10)
    assert held in cited(alert) - cited(loser)


def test_words_that_have_become_usual_again_bring_no_more_posts():
    stage = Stage()
    stage.tell(GNOMES, CALM)
    stage.post(threads(GNOMES[0], start=HOUR, name="soon"))
    stage.post(threads(GNOMES[0], start=5 * DAY, name="late"))
    assert stage.topics[0].size == 4


def test_an_emergency_gives_its_hours_against_the_boards_usual():
    [alert] = alerts(play(threads(*DOWN * 2, every=2), posts_a_day=240).topics)
    assert alert.hours.first_hour == utc(NOW - 6 * HOUR)
    assert alert.hours.posts == [0] * 6 + [alert.post_count]
    assert 3 < sum(alert.hours.usual) / 7 < 20

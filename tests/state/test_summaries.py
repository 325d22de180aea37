import asyncio
import random
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

import pytest

from detection.errors import BurstwatchError
from detection.records import DAY, HOUR, Forget, Post, Tick
from detection.settings import BoardSettings
from state.activity import day_of
from state.boards import write_snapshot
from state.summaries import summarise
from state.write_buffer import WriteBuffer
from tests.boards import BOARD, by_time, usual
from tests.stored import Stored

UNTIL = date(2024, 11, 1)
END = datetime(2024, 11, 1, tzinfo=ZoneInfo("UTC")).timestamp()


def post(id, days_before, text="Some words", title="", thread="", author="ann"):
    return Post(
        id, BOARD, END - days_before * DAY, text, title, thread, author, f"https://forum.example/{id}"
    )


def summary_of(stored, days=1, until=UNTIL, now=END, **settings):
    stored.checkpoint()
    asyncio.run(stored.store.write({"boards": {BOARD: b""}}))
    own = BoardSettings(**stored.settings | settings)
    (summary,) = asyncio.run(summarise(stored.store, lambda _: own, now, days, until))
    return summary


def holding(posts, **settings):
    stored = Stored(**settings)
    stored.process(by_time(posts))
    return stored


def ids(threads):
    return [thread.thread_id for thread in threads]


@pytest.mark.parametrize(("zone", "days"), [("UTC", 1), ("Europe/Berlin", 7), ("Pacific/Auckland", 10)])
def test_counts_equal_a_plain_recount(zone, days):
    posts = usual(END - 45 * DAY, END + 2 * DAY)
    summary = summary_of(holding(posts, timezone=zone), days)

    def day(post):
        return datetime.fromtimestamp(post.created_at, ZoneInfo(zone)).date()

    first, per_day = UNTIL - timedelta(days), Counter(map(day, posts))
    own = [post for post in posts if first <= day(post) < UNTIL]
    assert summary.since == datetime(*first.timetuple()[:3], tzinfo=ZoneInfo(zone))
    assert (summary.post_count, summary.author_count) == (len(own), len({post.author for post in own}))
    assert {its.day: its.post_count for its in summary.days} == Counter(map(day, own))
    weeks = [sum(per_day[first + timedelta(n % 7 - 7 * week)] for n in range(days)) for week in (1, 2, 3, 4)]
    assert summary.usual_post_count == median(weeks)

    threads = defaultdict(list)
    for one in own:
        threads[one.thread_id].append(one.author)
    sizes = {thread: (len(set(authors)), len(authors)) for thread, authors in threads.items()}
    found = [(thread.author_count, thread.post_count) for thread in summary.threads]
    assert found == [sizes[id] for id in ids(summary.threads)] == sorted(sizes.values(), reverse=True)[:10]
    openings = {post.thread_id: post for post in posts if post.title}
    assert all(thread.title == openings[thread.thread_id].title for thread in summary.threads)

    replies = [post for post in posts if day(post) < UNTIL and post.thread_id in openings]
    answered = {post.thread_id for post in replies if post.author != openings[post.thread_id].author}
    recent = {id for id, post in openings.items() if first - timedelta(28) <= day(post) < UNTIL}
    assert summary.unanswered_count == len(recent - answered) > 0
    assert set(ids(summary.unanswered)) <= recent - answered


def test_batches_checkpoints_restarts_and_rebuilds_change_nothing():
    planted = [post(f"z{n}", 0.5 + n / 50, "A quokka!", author=f"new{n}") for n in range(9)]
    posts, rng = by_time([*usual(END - 10 * DAY, END), *planted]), random.Random(1)
    expected = summary_of(holding(posts, follow=("quokka",)), 2)
    assert [(term.term, term.count) for term in expected.terms] == [("quokka", 9)] and len(
        expected.mentions
    ) == 9
    stored = Stored(follow=("quokka",))
    while posts:
        size = rng.choice([1, 3, 40])
        stored.process(posts[:size])
        posts = posts[size:]
        rng.choice([stored.checkpoint, stored.restart, list])()
    assert summary_of(stored, 2) == expected
    stored.restart(follow=("quokka",), trouble_words=("unheard",)).process([Tick(BOARD, END + HOUR)])
    assert summary_of(stored, 2) == expected
    assert not any(field.startswith("notes") for field in stored.table(BOARD, "activity"))


async def test_both_stores_give_the_same_summary(store):
    posts, stored = usual(END - 3 * DAY, END), Stored(follow=("the",))
    for start in range(0, len(posts), 10):
        await stored.cache.process(posts[start : start + 10], lambda _: None)
        snapshots = stored.cache.snapshots()
        for target in store, stored.store:
            buffer = WriteBuffer(target)
            await write_snapshot(buffer, *snapshots)
            await target.write(buffer.changes | {"boards": {BOARD: b""}})
    settings = BoardSettings(follow=("the",))
    one, other = [await summarise(its, lambda _: settings, END, 3, UNTIL) for its in (store, stored.store)]
    assert one == other and one[0].post_count == len(posts) and one[0].mentions
    with pytest.raises(BurstwatchError, match=f"no board 'nowhere'; there are: '{BOARD}'"):
        await summarise(store, lambda _: settings, END, boards=["nowhere"])


def test_who_waits_for_an_answer():
    def thread(id, days_before, *authors, title="How do I export?"):
        return [
            post(f"{id}{n or ''}", days_before - n * 0.1, title=title * (not n), thread=id, author=author)
            for n, author in enumerate(authors)
        ]

    posts = [
        *thread("answered", 0.9, "ann", *["staff"] * 5),
        *thread("bumped", 0.8, "bob", "bob", "bob"),
        *thread("new", 0.5, "cy"),
        *thread("notice", 0.95, "staff", title="Minutes of the meeting"),
        *thread("older", 9, "dan"),
        *thread("grave", 20, "eve", title="A quokka got in"),
        *thread("ancient", 40, "fay"),
        *thread("answered-too-late", 0.05, "gil", "staff"),
        *thread("anonymous", 0.7, "", ""),
        post("revival", 0.3, title="Re: a thread of last year", thread="unknown", author="staff"),
    ]
    summary = summary_of(holding(posts, follow=("quokka",)))
    assert ids(summary.unanswered) == ["grave", "bumped", "new", "answered-too-late", "older", "notice"]
    assert (summary.unanswered_count, summary.new_unanswered_count) == (6, 4)
    assert (summary.unanswered[1].post_count, summary.unanswered[0].terms) == (3, ["quokka"])
    assert "notice" not in ids(summary.pressing)


def test_an_id_that_equals_its_threads_by_chance_hides_no_thread():
    pairs = ("1", "1"), ("2", "1"), ("3", "2"), ("4", "3")
    posts = [
        post(id, 0.5 - int(id) / 10, title="Help" * (id != "2"), thread=thread, author=id)
        for id, thread in pairs
    ]
    assert ids(summary_of(holding(posts)).unanswered) == ["2", "3"]


@pytest.mark.parametrize("title", ["", "A headline"])
def test_a_board_without_replies_has_no_threads_but_shows_reports(title):
    posts = [post(f"{n}", 0.5, "Lovely app", title, author=f"{n}") for n in range(5)]
    summary = summary_of(
        holding([*posts, post("down", 0.4, "Server is down, cannot log in since this morning")])
    )
    assert (summary.threads, summary.unanswered, summary.unanswered_count) == ([], [], 0)
    assert [report.post_id for report in summary.reports] == ["down"]


def test_a_busy_thread_keeps_its_title_for_the_retention():
    replies = [post(f"r{n}", 0.5, "Still here", thread="t", author=f"{n}") for n in range(3)]
    posts = [post("t", 50, title="The old thread", thread="t"), *replies]
    (thread,) = summary_of(holding(posts)).threads
    assert (thread.title, thread.url, thread.post_count) == ("The old thread", "https://forum.example/t", 3)
    (thread,) = summary_of(holding(replies)).threads
    assert (thread.title, thread.excerpt) == (None, "Still here")


def test_one_author_or_one_thread_makes_no_word_rise():
    spam = [post(f"s{n}", 0.5, "casino", "casino", f"s{n}", "spammer") for n in range(20)]
    chat = [post(f"c{n}", 0.5, "quokka", thread="one", author=f"{n}") for n in range(20)]
    assert summary_of(holding([*usual(END - 10 * DAY, END), *spam, *chat])).terms == []


def test_today_so_far_is_held_against_the_same_hours():
    posts = [post(f"{hour}", hour / 24 + 0.01) for hour in range(-6, 24 * 15)]
    summary = summary_of(holding(posts), until=None, now=END + 6 * HOUR)
    assert (summary.post_count, summary.usual_post_count) == (30, 30)
    assert [day.post_count for day in summary.days] == [24, 6]


def test_a_period_ends_now_at_the_latest():
    stored = holding([post(f"{hour}", hour / 24 + 0.01) for hour in range(-6, 24 * 15)])
    summary = summary_of(stored, until=UNTIL + timedelta(1), now=END + 6 * HOUR)
    assert (summary.post_count, summary.usual_post_count) == (6, 6)
    with pytest.raises(BurstwatchError, match="has not begun"):
        summary_of(stored, until=UNTIL + timedelta(2), now=END + 6 * HOUR)


@pytest.mark.parametrize(("stored_in", "read_in"), [("Asia/Tokyo", "UTC"), ("UTC", "America/Los_Angeles")])
def test_posts_count_in_another_zone_than_they_were_stored_in(stored_in, read_in):
    posts = usual(END - 10 * DAY, END + 3 * DAY)
    summary, expected = (
        summary_of(holding(posts, timezone=zone), now=END + 3 * DAY, timezone=read_in)
        for zone in (stored_in, read_in)
    )
    assert (summary.post_count, summary.threads) == (expected.post_count, expected.threads)


def test_a_word_that_the_workers_did_not_follow_is_sought_in_the_journal():
    planted = [post(f"z{n}", 1.5 - n / 2, "Quokkas", thread=f"t{n // 2}") for n in range(3)]
    posts = [*usual(END - 9 * DAY, END), *planted]
    expected = summary_of(holding(posts, follow=("quokka",)), 2).mentions
    assert [found.post_id for found in expected] == ["z0", "z2"]
    stored = holding([one for one in posts if one.created_at < END - 1.2 * DAY])
    assert summary_of(stored, 2, follow=("quokka",)).mentions == expected[:1]
    stored.restart(follow=("quokka",)).process(by_time(posts))
    assert summary_of(stored, 2).mentions == expected


@pytest.mark.parametrize("is_stored_first", [True, False])
def test_forgetting_reaches_all_that_is_kept(is_stored_first):
    theirs = [post(f"x{n}", n + 0.5, "quokka xyzzy", "plugh down", f"x{n}", "mallory") for n in range(3)]
    stored = holding([*usual(END - 5 * DAY, END), *theirs], follow=("quokka",))
    before = summary_of(holding([*usual(END - 5 * DAY, END), *theirs], follow=("quokka",)), 3)
    assert {"x0", "x1", "x2"} <= set(ids(before.unanswered)) and len(before.mentions) == 3
    if is_stored_first:
        stored.checkpoint()
    stored.process([Forget(BOARD, "mallory")])
    kept = b"".join(stored.table(BOARD, "activity").values())
    assert not any(word in kept for word in (b"xyzzy", b"plugh", b"mallory", b"example/x"))
    after = summary_of(stored, 3)
    assert (after.post_count, after.mentions) == (before.post_count, [])
    assert after.unanswered == [thread for thread in before.unanswered if thread.thread_id[0] != "x"]


def test_retention_bounds_it_and_the_summary_says_so():
    stored = Stored(retention_days=10, follow=("the",))
    for day in range(20, 0, -1):
        stored.process(
            [one for one in usual(END - 20 * DAY, END) if (END - one.created_at) // DAY == day - 1]
        )
        stored.checkpoint()
    assert min(map(day_of, stored.table(BOARD, "activity"))) >= UNTIL - timedelta(13)
    assert summary_of(stored, 15).is_partial and not summary_of(stored, 7).is_partial

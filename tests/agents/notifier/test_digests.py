"""Digests from a store that holds posts, to a webhook."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec
import pytest

from agents.notifier.digests import CATCH_UP_SECONDS, SOURCES_SECONDS, Digests
from agents.notifier.outbox import Outbox
from agents.notifier.processor import NotifierProcessor
from agents.notifier.rules import MEMORIES
from agents.notifier.schedule import last_due
from agents.notifier.sender import Sender
from agents.notifier.settings import NotifySettings
from detection.records import DAY, HOUR, Forget, Mute, Post
from detection.settings import BoardSettings
from state.boards import BOARDS, BoardListing, listed_table, mark_current
from state.events import event_changes
from state.mutes import MUTES
from state.store import StoreUnavailable
from streams.broker import PolledBatch
from streams.sinks.pagers import Alertmanager
from streams.sinks.webhook import Webhook
from tests.agents.notifier.events import NOON, event
from tests.agents.shaky import ShakyStore
from tests.stored import Stored

URL = "https://chat.example.org/hook"
NINE = NOON + 21 * HOUR
FOLLOW = ("quokka", "lawsuit")


def hourly(board, since, until):
    return [
        Post(f"{at}", board, at + 0.5, "Fine", author=f"{at}") for at in range(int(since), int(until), 3600)
    ]


def using(word, at, board="b", author="mallory"):
    return Post(f"{word}{at}", board, at, f"A {word} xyzzy", author=author, url="https://forum.example.org/1")


class Site:
    """Its notifier started at noon. The digests stay in the outbox."""

    def __init__(self, *posts, sink=Webhook, **settings):
        self.stored = Stored(ShakyStore(), follow=FOLLOW)
        self.store = self.stored.store
        self.settings = msgspec.convert({"to": [URL]} | settings, NotifySettings)
        self.sender = Sender(Outbox(self.store, URL), sink(URL))
        self.add(*posts)
        assert self.at(NOON) == []

    def add(self, *records, behind=0.0):
        posts = sorted((one for one in records if isinstance(one, Post)), key=lambda post: post.created_at)
        self.stored.process([*posts, *(one for one in records if isinstance(one, Forget))])
        self.stored.checkpoint()
        listed = {post.board: msgspec.msgpack.encode(BoardListing(post.created_at, behind)) for post in posts}
        asyncio.run(self.store.write({BOARDS: dict.fromkeys(listed, b""), listed_table(0): listed}))

    def hears(self, *events, are_stored=True):
        processor = NotifierProcessor(self.store, self.settings, {URL: self.sender})
        asyncio.run(
            processor.process(PolledBatch("events", 0, 1, list(events), arrivals=[NOON] * len(events)))
        )
        if are_stored:
            by_id = {one.topic_id: one for one in events}
            asyncio.run(self.store.write(event_changes(by_id, {key: [] for key in by_id})))

    def worker(self):
        settings = BoardSettings(follow=FOLLOW)
        return Digests(self.store, self.settings, "UTC", lambda _: settings, lambda _: 0, {URL: self.sender})

    def at(self, now, active_since=0.0, workers=1):
        """Each time after a restart."""

        async def step():
            await asyncio.gather(*(self.worker().step(now, active_since) for _ in range(workers)))
            entries = await self.sender.outbox.read()
            for entry in entries:
                await self.sender.outbox.remove(entry)
            return [entry.notification for entry in entries if entry.notification.kind == "digest"]

        return asyncio.run(step())


@pytest.fixture(autouse=True)
def noon(clocks):
    clocks.wait(NOON - time.time())


@pytest.mark.parametrize(
    ("settings", "zone", "due"),
    [
        ({}, "UTC", "2024-03-15 09:00"),
        ({"digest_at": ["12:00", "17:30"]}, "UTC", "2024-03-15 12:00"),
        ({}, "America/New_York", "2024-03-14 09:00"),
        ({"digest_on": ["friday"], "digest_at": ["17:00"]}, "UTC", "2024-03-08 17:00"),
        # Before the clocks went forward.
        ({"digest_on": ["saturday"]}, "America/New_York", "2024-03-09 09:00"),
    ],
)
def test_the_digest_keeps_local_days_and_hours(settings, zone, due):
    expected = datetime.fromisoformat(due).replace(tzinfo=ZoneInfo(zone)).timestamp()
    assert last_due(msgspec.convert(settings, NotifySettings), zone, NOON) == expected


def test_a_dull_day_is_one_line_sent_once_by_any_number_of_workers():
    site = Site(*hourly("b", NINE - 16 * DAY, NINE + HOUR))
    assert site.at(NINE - 1) == []
    [digest] = site.at(NINE, workers=3)
    assert digest.title == "Digest of b, Fri 15 Mar, 09:00 to Sat 16 Mar 2024, 09:00"
    assert (digest.text, digest.topics) == ("24 posts, usually 24. Nothing stands out.", [])
    assert site.at(NINE + 1) == []


def test_a_failure_of_the_store_loses_no_digest():
    site = Site(*hourly("b", NINE - DAY, NINE))
    site.store.writes_left = 0
    with pytest.raises(StoreUnavailable):
        site.at(NINE)
    site.store.writes_left = 99
    assert len(site.at(NINE + 5)) == 1


def test_a_lost_memory_does_not_cost_the_next_digest():
    site = Site(*hourly("b", NINE - DAY, NINE))
    worker = site.worker()
    asyncio.run(worker.step(NOON))
    asyncio.run(site.store.write({MEMORIES: {site.sender.outbox.key: None}}))
    asyncio.run(worker.step(NINE))
    assert len(site.at(NINE)) == 1


def test_a_word_rises_in_one_digest():
    early = [using("wombat", NINE - HOUR - n, author=f"{n}") for n in range(12)]
    site = Site(*hourly("b", NINE - 16 * DAY, NINE), *early)
    texts = [site.at(NINE + days * DAY)[0].text for days in range(3)]
    assert sum("wombat 12 (usually 0)" in text for text in texts) == 1


def test_a_weekly_digest_covers_the_week():
    site = Site(*hourly("b", NINE - 30 * DAY, NINE + 3 * DAY), digest_on=["monday"])
    assert site.at(NINE + DAY) == []
    [digest] = site.at(NINE + 2 * DAY)
    assert digest.text.startswith("168 posts, usually 168.")


def test_after_a_stop_one_digest_covers_it_all_once_the_posts_are_in():
    site, back = Site(*hourly("b", NINE - 9 * DAY, NINE + 2 * DAY)), NINE + 2 * DAY + HOUR
    assert site.at(back + 1, back) == []
    asyncio.run(mark_current(site.store, ["b"], NOON))
    assert site.at(back + CATCH_UP_SECONDS, back) == []
    [digest] = site.at(back + SOURCES_SECONDS, back)
    assert digest.text.startswith("72 posts") and "the source of b is not up to date" in digest.text


def test_a_late_board_has_each_post_counted_once_and_never_seems_silent():
    site, lag = Site(), 30 * HOUR
    site.add(*hourly("b", NINE - 16 * DAY, NINE - lag), behind=lag)
    texts = [site.at(NINE)[0].text]
    site.add(*hourly("b", NINE - lag, NINE + DAY - lag), behind=lag)
    texts.append(site.at(NINE + DAY)[0].text)
    site.add(*hourly("b", NINE + DAY - lag, NINE + 2 * DAY))
    texts.append(site.at(NINE + 2 * DAY)[0].text)
    assert [text.partition(".")[0] for text in texts] == [f"{n} posts, usually {n}" for n in (24, 24, 54)]


def test_a_webhook_still_gets_the_topics_that_were_news_and_did_not_page():
    site = Site(*hourly("b", NINE - 2 * DAY, NINE))
    site.hears(event("paged"), event("minor", "general", headline="A new logo"))
    site.hears(event("foreign", "popular", board="elsewhere", headline="From afar"), are_stored=False)
    [digest] = site.at(NINE)
    assert [topic.topic_id for topic in digest.topics] == ["foreign", "minor"]
    assert [digest.text.count(words) for words in ("Login is down", "A new logo", "From afar")] == [1, 1, 1]
    assert site.at(NINE + DAY)[0].topics == []


def test_each_mention_is_in_one_digest_even_if_it_arrives_after_its_own():
    times = ["09:00", "09:10", "09:20"]
    site = Site(
        using("quokka", NINE - 9 * DAY), using("quokka", NINE - 90), digest_at=times, mentions="digest"
    )
    digests = site.at(NINE)
    site.add(using("lawsuit", NINE - 30))
    digests += site.at(NINE + 600) + site.at(NINE + 1200)
    assert [[use.term for use in digest.mentions] for digest in digests] == [["quokka"], ["lawsuit"], []]
    assert "• lawsuit: A lawsuit xyzzy (Sat 16 Mar) https://forum.example.org/1" in digests[1].text


def test_routes_and_mutes_choose_what_it_holds():
    posts = [using(word, NOON, board) for word in FOLLOW for board in ("a1", "a2", "a3", "b")]
    routes = [{"to": [URL], "boards": ["a*"], "types": ["popular", "mention"]}]
    site = Site(*posts, to=[], routes=routes, mute_terms=["quokka", "drill"])
    mute = Mute(board="a2", at=NOON, until=NINE + HOUR)
    asyncio.run(site.store.write({MUTES: {"1": msgspec.json.encode(mute)}}))
    site.hears(
        event("wanted", "popular", board="a1", headline="Wanted"),
        event("general", "general", board="a1", headline="Unwanted"),
        event("drill", "popular", board="a1", headline="Unwanted"),
    )
    [digest] = site.at(NINE)
    assert [(use.board, use.term) for use in digest.mentions] == [("a1", "lawsuit"), ("a3", "lawsuit")]
    assert [topic.topic_id for topic in digest.topics] == ["wanted"] and "Wanted" in digest.text
    assert "2 boards" in digest.title and not any(word in digest.text for word in ("Unwanted", "quokka"))


def test_a_pager_gets_a_digest_only_for_a_topic_and_no_mention_in_it():
    site = Site(using("quokka", NOON), sink=Alertmanager)
    site.hears(event("minor", "general"))
    [digest] = site.at(NINE)
    assert (digest.severity, digest.mentions, site.at(NINE + DAY)) == ("info", [], [])
    only_pages = Site(using("quokka", NOON), to=[], routes=[{"to": [URL], "types": ["emergency"]}])
    assert only_pages.at(NINE) == []


def test_a_forgotten_author_is_in_no_digest():
    site = Site(using("quokka", NOON), mentions="digest")
    site.add(Forget("b", "mallory"))
    assert b"xyzzy" not in msgspec.json.encode(site.at(NINE)[0])


def test_mentions_cannot_wait_for_a_digest_that_never_comes():
    with pytest.raises(ValueError, match="`digest_at` is empty"):
        NotifySettings(mentions="digest", digest_at=())

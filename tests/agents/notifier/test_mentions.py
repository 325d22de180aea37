"""Followed words, from their messages to an outbox."""

import asyncio
import re
import time
from contextlib import aclosing

import msgspec
import pytest

from agents.notifier.gathering import AT_ONCE, GATHER_SECONDS, MOST_OF_A_WORD
from agents.notifier.mentions import GATHERED, MentionProcessor
from agents.notifier.outbox import Outbox
from agents.notifier.processor import add_notifier
from agents.notifier.sender import Sender
from agents.notifier.settings import NotifySettings
from agents.pipeline import Pipeline
from burstwatch.runtime.running import prepare
from burstwatch.settings import Settings
from detection.messages import Mention, utc
from detection.records import DAY, HOUR, Forget, Mute, Post
from state.live_from import write_live_from
from state.mutes import MUTES
from state.store import StoreUnavailable
from streams.broker import PolledBatch
from streams.local import LocalBroker
from streams.sinks.services import open_sink
from streams.topics import POSTS, Forgotten
from tests.agents.shaky import ShakyStore

URL = "https://chat.example.org/hook"


def mention(id, term="refund", age=0.0, **fields):
    usual = {
        "board": "help",
        "author": "ann",
        "title": "Charged twice",
        "url": f"https://forum.example.org/t/{id}",
        "excerpt": f"I want a {term} now",
    }
    names = {"mention_id": str(id), "post_id": str(id), "thread_id": None}
    return Mention(**names, term=term, created_at=utc(time.time() - age), **usual | fields)


class Site:
    """Each call is to a new process."""

    def __init__(self, store, url=URL, **settings):
        self.store, self.url = store, url
        self.settings = msgspec.convert({"to": [url]} | settings, NotifySettings)
        self.sender = Sender(Outbox(store, url), open_sink(url))

    def processor(self):
        return MentionProcessor(self.store, self.settings, {self.url: self.sender})

    async def take(self, *records, rebuilding=False, processor=None):
        arrivals = [time.time()] * len(records)
        batch = PolledBatch("mentions", 0, 1, list(records), arrivals=arrivals, rebuilding=rebuilding)
        await (processor or self.processor()).process(batch)

    async def sent(self):
        await self.processor().caught_up(time.time())
        entries = await self.sender.outbox.read()
        for entry in entries:
            await self.sender.outbox.remove(entry)
        return [entry.notification for entry in entries]

    async def told(self):
        return sorted(use.mention_id for sent in await self.sent() for use in sent.mentions)

    async def use_up_the_first_messages(self):
        for number in range(AT_ONCE):
            await self.take(mention(f"{time.time()} {number}"))
        assert len(await self.sent()) == AT_ONCE


@pytest.fixture
async def store():
    async with aclosing(ShakyStore()) as store:
        yield store


async def test_one_use_is_told_at_once_and_once(store):
    site, use = Site(store), mention(1)
    await asyncio.gather(site.take(use, use), site.take(use))
    [sent] = await site.sent()
    assert (sent.kind, sent.severity, sent.title) == ("mention", "info", "“refund” on help: Charged twice")
    assert sent.text == "I want a refund now\nhttps://forum.example.org/t/1"
    assert b"ann" not in msgspec.json.encode(sent)
    await site.take(use)
    assert await site.sent() == []


async def test_many_are_gathered_and_a_rare_word_leads(store, clocks):
    site = Site(store)
    await site.use_up_the_first_messages()
    for number in range(50):
        await site.take(mention(number))
    await site.take(mention("rare", "lawsuit"))
    assert await site.sent() == []
    clocks.wait(GATHER_SECONDS)
    [sent] = await site.sent()
    assert (sent.title, len(sent.mentions)) == ("51 uses of “lawsuit”, “refund”", MOST_OF_A_WORD + 1)
    assert sent.text.startswith("“lawsuit” on help") and sent.text.endswith("And 41 more.")
    clocks.wait(3 * HOUR)
    await site.use_up_the_first_messages()


async def test_history_is_not_told_but_a_late_board_is(store):
    await write_live_from(store, {"late": time.time() - 2 * DAY, "help": time.time() - 60})
    site = Site(store)
    await site.take(
        mention("loaded", age=2 * HOUR),
        mention("loading", age=2 * HOUR, board="new"),
        mention("late", age=DAY, board="late"),
    )
    await site.take(mention("told before Redis was lost"), rebuilding=True)
    assert await site.told() == ["late"]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"to": [], "routes": [{"to": [URL], "boards": ["sh*"]}]}, ["2"]),
        ({"to": [], "routes": [{"to": [URL], "types": ["mention"]}]}, ["1", "2"]),
        ({"to": [], "routes": [{"to": [URL], "types": ["emergency"]}]}, []),
        ({"mute_terms": ["Refund"]}, ["2"]),
        ({"mute_boards": ["shop"]}, ["1"]),
        ({"url": "pagerduty://routing@key?severity=critical"}, []),
        ({"url": "opsgenie://key"}, []),
    ],
)
async def test_routes_and_mutes_choose_and_a_pager_gets_none(store, settings, told):
    site = Site(store, **settings)
    await site.take(mention(1), mention(2, "lawsuit", board="shop"))
    assert await site.told() == told


async def test_a_mute_and_forgetting_reach_what_waits(store, clocks):
    site = Site(store)
    await site.use_up_the_first_messages()
    await site.take(mention(1), mention(2, "fraud"), mention(3, author="mallory", excerpt="xyzzy"))
    await site.take(mention(4, board="gone", excerpt="xyzzy"))
    await site.take(
        *(Forgotten(board=b, change="forgotten", author=a) for b, a in (("help", "mallory"), ("gone", "")))
    )
    assert b"xyzzy" not in b"".join((await store.read(GATHERED)).values())
    mute = Mute(term="fraud", at=time.time(), until=time.time() + HOUR)
    await store.write({MUTES: {"1": msgspec.json.encode(mute)}})
    clocks.wait(GATHER_SECONDS)
    assert await site.told() == ["1"]


async def test_no_checkpoint_passes_a_mention_while_the_store_is_away(store):
    site = Site(store)
    processor, store.writes_left = site.processor(), 0
    await site.take(mention(1), processor=processor)
    with pytest.raises(StoreUnavailable):
        await processor.snapshot()()
    store.writes_left = 99
    await processor.snapshot()()
    assert await site.told() == ["1"]


@pytest.mark.parametrize("count", [1, 2])
async def test_a_strangers_words_stay_words(store, count):
    words, site = "<b> @everyone [x](https://a.example) \x1b[2J", Site(store)
    fields = dict.fromkeys(("board", "title", "excerpt"), words)
    await site.take(*(mention(n, words, url="javascript:alert(1)", **fields) for n in range(count)))
    [sent] = await site.sent()
    assert not re.search(r"[@<>\[\]\x1b]|://|javascript", sent.title + sent.text)


async def test_forgetting_an_author_reaches_their_mention_from_the_log_of_posts(store):
    settings, now = Settings(follow=("quokka",)), time.time()
    broker = LocalBroker()
    pipeline = Pipeline(broker, store, settings.of, prepare(settings), live=False)
    add_notifier(pipeline, NotifySettings(to=(URL,)), "UTC", sending=False)
    await Site(store).use_up_the_first_messages()
    kept = []

    async def play():
        for record in Post("1", "help", now, "A quokka, xyzzy", author="mallory"), Forget("help", "mallory"):
            await broker.publish({POSTS: [record]})
            await broker.drain()
            kept.append(b"xyzzy" in b"".join((await store.read(GATHERED)).values()))

    await pipeline.run(play)
    assert kept == [True, False]

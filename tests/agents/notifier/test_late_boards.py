"""From posts to a webhook, through the embedded pipeline."""

import asyncio
import time
from contextlib import aclosing
from itertools import combinations

from msgspec.structs import replace

from agents.notifier.processor import add_notifier
from agents.notifier.settings import NotifySettings
from agents.pipeline import Pipeline
from burstwatch.runtime.running import prepare
from burstwatch.settings import Settings
from detection.records import DAY, HOUR, Post
from state.sqlite import SqliteStore
from streams.local import LocalBroker
from streams.topics import EVENTS, POSTS
from tests.boards import BOARD, by_time, usual
from tests.forums import FakeWebhook
from tests.streams.sources.polling import until

COMPLAINTS = "Login outage.", "Error 503.", "Locked out.", "Password refused.", "Server down."


def outage(board, at):
    return [
        Post(f"down{n}", board, at + n, " ".join(two), "Login is down", f"down{n}", f"newcomer{n}")
        for n, two in enumerate(combinations(COMPLAINTS, 2))
    ]


async def test_history_is_not_told_and_a_late_outage_three_seconds_after_it_is():
    now, settings, events = time.time(), Settings(), []
    week = usual(now - 7 * DAY, now - 2 * HOUR, 100)
    history = [*week, *(replace(post, board="loaded") for post in week), *outage("loaded", now - 5 * HOUR)]
    async with aclosing(SqliteStore()) as store, FakeWebhook() as hook:
        broker = LocalBroker(listeners={EVENTS: events.extend})
        pipeline = Pipeline(broker, store, settings.of, prepare(settings))

        async def produce():
            await broker.publish({POSTS: by_time(history)})
            await broker.drain()
            await asyncio.sleep(3)
            await broker.publish({POSTS: outage(BOARD, now - 70 * 60)})
            await until(lambda: hook.received)

        add_notifier(pipeline, NotifySettings(to=(hook.url,)), "UTC")
        await pipeline.run(produce)

    assert {event.board for event in events if event.type == "emergency"} == {"loaded", BOARD}
    (page,) = hook.received
    assert (page["kind"], page["topics"][0]["board"]) == ("emergency", BOARD)
    assert "Its posts arrived 70 minutes late." in page["text"]

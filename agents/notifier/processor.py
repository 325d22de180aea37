"""The notifier agent: events in, notifications into each destination's outbox.

What it decides depends on the wall clock, so a replay might decide otherwise. It therefore does not wait
for a checkpoint: each decision is stored at once, in one guarded write with the notifications that it makes.
"""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec import msgpack

from agents import wall_clock
from agents.notifier.courier import Courier
from agents.notifier.freshness import Freshness, freshness
from agents.notifier.outbox import Outbox, Parcel
from agents.notifier.rules import Desk, Memory
from agents.notifier.settings import NotifySettings
from agents.pipeline import Job, Pipeline
from agents.processor import PendingChanges, Processor
from detection.messages import Event
from state.live_from import read_live_from
from state.store import Changes, Conflict, Guard, Store, StoreUnavailable
from streams import broker
from streams.sinks.services import open_sink
from streams.topics import EVENTS

MEMORIES = "notifier:memory"


class Undecided(NamedTuple):
    """An event that the stored memories do not cover yet."""

    event: Event
    arrived: float
    # It only rebuilds them.
    rebuilding: bool


class NotifierProcessor(Processor[Event]):
    def __init__(
        self, store: Store, settings: NotifySettings, timezone: str, couriers: dict[str, Courier]
    ) -> None:
        self._store = store
        self._settings = settings
        self._timezone = timezone
        self._couriers = couriers
        self._undecided: list[Undecided] = []
        self._next_due = 0.0
        self._deciding = asyncio.Lock()

    async def load(self) -> None:
        """Each decision reads the memory that it needs."""

    async def process(self, batch: broker.Batch[Event]) -> broker.Outbox:
        self._undecided += [
            Undecided(event, arrived, batch.rebuilding)
            for event, arrived in zip(batch.records, batch.arrivals, strict=True)
        ]
        with suppress(StoreUnavailable):
            await self._decide(time.time())
        return {}

    async def caught_up(self, now: float) -> broker.Outbox:
        if self._undecided or self._next_due <= wall_clock.present(now).earliest:
            await self._decide(now)
        return {}

    def snapshot(self) -> PendingChanges:
        async def changes() -> Changes:
            # The offset must not pass an event that has not been decided.
            await self.caught_up(time.time())
            return {}

        return changes

    async def _decide(self, now: float) -> None:
        present = wall_clock.present(now)
        async with self._deciding:
            undecided = list(self._undecided)
            live_from = await read_live_from(self._store, {one.event.board for one in undecided})
            events = [
                (event, freshness(event, present, arrived, live_from.get(event.board)), rebuilding)
                for event, arrived, rebuilding in undecided
            ]
            # What is forgotten or sent too early cannot be taken back, so timers go by the earlier time.
            dues = [await self._decide_for(url, events, present.earliest) for url in self._couriers]
            self._next_due = min(dues)
            del self._undecided[: len(events)]

    async def _decide_for(
        self, destination: str, events: list[tuple[Event, Freshness, bool]], now: float
    ) -> float:
        courier = self._couriers[destination]
        key = courier.outbox.key
        while True:
            stored = await self._store.get(MEMORIES, key)
            memory = msgpack.decode(stored, type=Memory) if stored else Memory()
            desk = Desk(destination, self._settings, self._timezone, memory)
            parcels = [
                Parcel(page, fresh.since)
                for event, fresh, rebuilding in events
                if (page := desk.take(event, now, fresh, told_before=rebuilding))
            ]
            parcels += [Parcel(notification, now) for notification in desk.release(now)]
            with suppress(Conflict):
                if (decided := msgpack.encode(memory)) != stored:
                    changes: Changes = {MEMORIES: {key: decided}, **courier.outbox.adding(*parcels)}
                    await self._store.write(changes, Guard(MEMORIES, key, stored))
                    courier.woken.set()
                return desk.next_due


def add_notifier(pipeline: Pipeline, settings: NotifySettings, timezone: str) -> list[Job]:
    """Returns the jobs that deliver. They do so only while this process holds the events' one partition."""
    store = pipeline.store
    couriers = {
        url: Courier(Outbox(store, url), open_sink(url), settings.takes_digests(url))
        for url in settings.destinations
    }
    pipeline.add_agent("notifier", EVENTS, lambda _: NotifierProcessor(store, settings, timezone, couriers))

    def is_active() -> bool:
        return any(pipeline.processors(NotifierProcessor))

    return [partial(courier.run, is_active) for courier in couriers.values()]

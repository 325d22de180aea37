"""The notifier agent: events in, notifications into each destination's outbox.

What it decides depends on the wall clock, so a replay might decide otherwise. It therefore does not wait
for a checkpoint: each decision is stored at once, in one guarded write with the notifications that it makes.
"""

import asyncio
import time
from contextlib import suppress
from functools import partial

from msgspec import msgpack

from agents.notifier.courier import Courier
from agents.notifier.outbox import Outbox, Parcel
from agents.notifier.rules import Desk, Memory
from agents.notifier.settings import NotifySettings
from agents.pipeline import Job, Pipeline
from agents.processor import PendingChanges, Processor
from detection.messages import Event
from state.store import Changes, Conflict, Guard, Store, StoreUnavailable
from streams import broker
from streams.sinks.services import open_sink
from streams.topics import EVENTS

MEMORIES = "notifier:memory"


class NotifierProcessor(Processor[Event]):
    def __init__(
        self, store: Store, settings: NotifySettings, timezone: str, couriers: dict[str, Courier]
    ) -> None:
        self._store = store
        self._settings = settings
        self._timezone = timezone
        self._couriers = couriers
        # Events that the stored memories do not cover yet, and whether each only rebuilds them.
        self._undecided: list[tuple[Event, bool]] = []
        self._next_due = 0.0
        self._deciding = asyncio.Lock()

    async def load(self) -> None:
        """Each decision reads the memory that it needs."""

    async def process(self, batch: broker.Batch[Event]) -> broker.Outbox:
        self._undecided += [(event, batch.rebuilding) for event in batch.records]
        with suppress(StoreUnavailable):
            await self._decide(time.time())
        return {}

    async def caught_up(self, now: float) -> broker.Outbox:
        if self._undecided or self._next_due <= now:
            await self._decide(now)
        return {}

    def snapshot(self) -> PendingChanges:
        async def changes() -> Changes:
            # The offset must not pass an event that has not been decided.
            await self.caught_up(time.time())
            return {}

        return changes

    async def _decide(self, now: float) -> None:
        async with self._deciding:
            events = list(self._undecided)
            self._next_due = min([await self._decide_for(url, events, now) for url in self._couriers])
            del self._undecided[: len(events)]

    async def _decide_for(self, destination: str, events: list[tuple[Event, bool]], now: float) -> float:
        courier = self._couriers[destination]
        key = courier.outbox.key
        while True:
            stored = await self._store.get(MEMORIES, key)
            memory = msgpack.decode(stored, type=Memory) if stored else Memory()
            desk = Desk(destination, self._settings, self._timezone, memory)
            parcels = [
                Parcel(page, event.at.timestamp())
                for event, rebuilding in events
                if (page := desk.take(event, now, told_before=rebuilding))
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

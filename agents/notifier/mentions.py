"""The notifier's agent for followed words: mentions in, notifications into each destination's outbox.

Like the one for events it stores each decision at once. It may run on another worker than the couriers.
"""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from agents import wall_clock
from agents.notifier.choosing import Audience
from agents.notifier.courier import Courier
from agents.notifier.freshness import Freshness, freshness_at
from agents.notifier.gathering import Gathered
from agents.notifier.outbox import Parcel
from agents.notifier.settings import NotifySettings
from agents.processor import PendingChanges, Processor
from detection.messages import Mention
from state.live_from import read_live_from
from state.mutes import read_mutes
from state.store import Changes, Store, StoreUnavailable
from streams.broker import Batch, Outbox
from streams.topics import Forgotten

GATHERED = "notifier:mentions"

News = tuple[Mention, Freshness] | Forgotten


class MentionProcessor(Processor[Mention | Forgotten]):
    def __init__(self, store: Store, settings: NotifySettings, couriers: Mapping[str, Courier]) -> None:
        self._store = store
        self._settings = settings
        self._couriers = couriers
        # With their arrivals.
        self._undecided: list[tuple[Mention | Forgotten, float]] = []
        self._next_due = 0.0
        self._deciding = asyncio.Lock()

    async def load(self) -> None:
        """Each decision reads what it needs."""

    async def process(self, batch: Batch[Mention | Forgotten]) -> Outbox:
        if not batch.rebuilding:
            self._undecided += zip(batch.records, batch.arrivals, strict=True)
            with suppress(StoreUnavailable):
                await self._decide(time.time())
        return {}

    async def caught_up(self, now: float) -> Outbox:
        if self._undecided or self._next_due <= wall_clock.present(now).earliest:
            await self._decide(now)
        return {}

    def snapshot(self) -> PendingChanges:
        async def changes() -> Changes:
            # The offset must not pass a mention that has not been decided.
            await self.caught_up(time.time())
            return {}

        return changes

    async def _decide(self, now: float) -> None:
        present = wall_clock.present(now)
        async with self._deciding:
            undecided = list(self._undecided)
            live_from = await read_live_from(self._store, {record.board for record, _ in undecided})
            news: list[News] = [
                (record, freshness_at(record.created_at, present, arrived, live_from.get(record.board)))
                if isinstance(record, Mention)
                else record
                for record, arrived in undecided
            ]
            mutes = [*self._settings.mutes, *await read_mutes(self._store, present.earliest)]
            dues = []
            for url, courier in self._couriers.items():
                audience = Audience(url, self._settings, mutes, courier.is_pager)
                rule = partial(_take, news, audience, present.earliest)
                dues.append((await courier.outbox.decide(GATHERED, Gathered, rule)).next_due)
                courier.woken.set()
            self._next_due = min(dues)
            del self._undecided[: len(undecided)]


def _take(news: list[News], audience: Audience, now: float, gathered: Gathered) -> list[Parcel]:
    for one in news:
        if isinstance(one, Forgotten):
            gathered.forget(one.board, one.author)
        else:
            gathered.take(*one, audience)
    notification = gathered.release(now, audience)
    return [Parcel(notification, now)] if notification else []

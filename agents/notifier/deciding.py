"""What the notifier's two agents share.

What they decide depends on the wall clock, so a replay might decide otherwise. They therefore do not wait
for a checkpoint: each decision is stored at once, in one guarded write with the notifications that it makes.
"""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic

from agents import wall_clock
from agents.notifier.sender import Sender
from agents.notifier.settings import NotifySettings
from agents.processor import PendingWrites, Processor
from state.store import Store, StoreUnavailable, Writes
from streams.broker import Messages, PolledBatch
from streams.topics import T


@dataclass
class Undecided(Generic[T]):
    """A record that has been read, and whose decision is not stored yet."""

    record: T
    arrived: float
    # It was dealt with before the store was lost.
    rebuilding: bool


class DecidingProcessor(Processor[T]):
    def __init__(self, store: Store, settings: NotifySettings, senders: Mapping[str, Sender]) -> None:
        self._store = store
        self._settings = settings
        self._senders = senders
        self._undecided: list[Undecided[T]] = []
        self._next_due = 0.0
        self._deciding = asyncio.Lock()

    async def load(self) -> None:
        """Each decision reads what it needs."""

    async def process(self, batch: PolledBatch[T]) -> Messages:
        self._undecided += [
            Undecided(record, arrived, batch.rebuilding)
            for record, arrived in zip(batch.records, batch.arrivals, strict=True)
        ]
        with suppress(StoreUnavailable):
            await self.caught_up(time.time())
        return {}

    async def caught_up(self, now: float) -> Messages:
        present = wall_clock.present(now)
        async with self._deciding:
            if (undecided := list(self._undecided)) or self._next_due <= present.earliest:
                self._next_due = await self._decide(undecided, present)
                del self._undecided[: len(undecided)]
        return {}

    def snapshot(self) -> PendingWrites:
        async def changes() -> Writes:
            # The offset must not pass a record that has not been decided.
            await self.caught_up(time.time())
            return {}

        return changes

    @abstractmethod
    async def _decide(self, undecided: list[Undecided[T]], present: wall_clock.Present) -> float:
        """Returns the next time at which something is due."""

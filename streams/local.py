"""The broker of the embedded mode: one partition for each stream, in this process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, Protocol

from msgspec import msgpack

from streams.broker import POLL_SECONDS, Messages, PolledBatch, Progress, ReadPosition
from streams.topics import Stream, T

Listeners = Mapping[Stream[Any], Callable[[Sequence[Any]], None]]


class BrokerJournal(Protocol):
    """Keeps messages across a restart."""

    async def append(self, stream: str, offset: int, entry: bytes) -> None: ...

    async def read(self, stream: str) -> tuple[dict[int, bytes], int]:
        """The entries by offset, and the next offset."""

    async def trim(self, stream: str, offset: int) -> None:
        """Drops the entries before `offset`."""


class LocalSubscription(Generic[T]):
    """An offset counts calls of `append`, not records."""

    def __init__(self, stream: Stream[T], journal: BrokerJournal | None, end: int) -> None:
        self.has_joined = True
        self.partitions = {0}
        self.paused = {0}
        self.before_rebalance: Callable[[], Awaitable[None]] | None = None
        self.drained = asyncio.Event()
        self._stream = stream
        self._journal = journal
        self._end = end
        self._waiting: list[PolledBatch[T]] = []
        self._appended = asyncio.Event()

    async def append(self, records: Sequence[T], arrived: float) -> None:
        offset, count = self._end, len(records)
        self._end += 1
        if self._journal:
            entry = msgpack.encode((arrived, [self._stream.encode(record) for record in records]))
            await self._journal.append(self._stream.name, offset, entry)
        batch = PolledBatch(
            self._stream.name, 0, offset + 1, list(records), [offset] * count, [arrived] * count
        )
        self._waiting.append(batch)
        self.drained.clear()
        self._appended.set()

    async def seek(self, positions: Mapping[int, ReadPosition]) -> None:
        if self._journal:
            entries, _ = await self._journal.read(self._stream.name)
            waiting = sorted(offset for offset in entries if offset >= positions[0].offset)
            self._waiting = [self._decode(offset, entries[offset]) for offset in waiting]
        self.paused.clear()

    def pause(self, partition: int) -> None:
        self.paused.add(partition)

    async def poll(self) -> list[PolledBatch[T]]:
        if not self._waiting:
            self.drained.set()
            self._appended.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._appended.wait()
        batches, self._waiting = self._waiting, []
        return batches

    async def progress(self, partition: int) -> Progress:
        return Progress(sum(len(batch.records) for batch in self._waiting))

    async def commit(self, offsets: Mapping[int, int]) -> None:
        if self._journal and offsets:
            await self._journal.trim(self._stream.name, offsets[0])

    def _decode(self, offset: int, entry: bytes) -> PolledBatch[T]:
        arrived, payloads = msgpack.decode(entry)
        batch: PolledBatch[T] = PolledBatch(self._stream.name, 0, offset + 1)
        batch.decode(self._stream, payloads, [offset] * len(payloads), [arrived] * len(payloads))
        return batch


class LocalBroker:
    """A stream has at most one subscription and one listener. Messages that have neither are dropped."""

    def __init__(self, journal: BrokerJournal | None = None, listeners: Listeners | None = None) -> None:
        self._journal = journal
        self._listeners = listeners or {}
        self._subscriptions: dict[Stream[Any], LocalSubscription[Any]] = {}

    def home(self, board: str) -> int:
        return 0

    async def subscribe(self, stream: Stream[T], group: str) -> LocalSubscription[T]:
        end = (await self._journal.read(stream.name))[1] if self._journal else 0
        self._subscriptions[stream] = subscription = LocalSubscription(stream, self._journal, end)
        return subscription

    async def publish(self, outgoing: Messages, caused_at: float | None = None) -> None:
        for stream, messages in outgoing.items():
            if messages and stream in self._subscriptions:
                await self._subscriptions[stream].append(messages, caused_at or time.time())
            if messages and stream in self._listeners:
                self._listeners[stream](messages)

    async def drain(self) -> None:
        """Waits until the agents have dealt with all that was published. This is the only back-pressure."""
        while busy := [
            subscription for subscription in self._subscriptions.values() if not subscription.drained.is_set()
        ]:
            await busy[0].drained.wait()

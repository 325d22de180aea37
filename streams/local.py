"""The broker of the embedded mode: one partition for each stream, in this process."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, Protocol

from msgspec import msgpack

from streams.broker import POLL_SECONDS, Batch, Outbox, Place, Progress
from streams.topics import Stream, T

Listeners = Mapping[Stream[Any], Callable[[Sequence[Any]], None]]


class Journal(Protocol):
    """Keeps messages across a restart."""

    async def append(self, stream: str, offset: int, entry: bytes) -> None: ...

    async def read(self, stream: str) -> tuple[dict[int, bytes], int]:
        """The entries by offset, and the next offset."""

    async def trim(self, stream: str, offset: int) -> None:
        """Drops the entries before `offset`."""


class LocalFeed(Generic[T]):
    """An offset counts calls of `append`, not records."""

    def __init__(self, stream: Stream[T], journal: Journal | None, end: int) -> None:
        self.has_joined = True
        self.partitions = {0}
        self.unplaced = {0}
        self.before_handover: Callable[[], Awaitable[None]] | None = None
        self.drained = asyncio.Event()
        self._stream = stream
        self._journal = journal
        self._end = end
        self._waiting: list[Batch[T]] = []
        self._appended = asyncio.Event()

    async def append(self, records: Sequence[T], arrived: float) -> None:
        offset, count = self._end, len(records)
        self._end += 1
        if self._journal:
            entry = msgpack.encode((arrived, [self._stream.encode(record) for record in records]))
            await self._journal.append(self._stream.name, offset, entry)
        batch = Batch(self._stream.name, 0, offset + 1, list(records), [offset] * count, [arrived] * count)
        self._waiting.append(batch)
        self.drained.clear()
        self._appended.set()

    async def seek(self, places: Mapping[int, Place]) -> None:
        if self._journal:
            entries, _ = await self._journal.read(self._stream.name)
            waiting = sorted(offset for offset in entries if offset >= places[0].offset)
            self._waiting = [self._decode(offset, entries[offset]) for offset in waiting]
        self.unplaced.clear()

    def unplace(self, partition: int) -> None:
        self.unplaced.add(partition)

    async def poll(self) -> list[Batch[T]]:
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

    def _decode(self, offset: int, entry: bytes) -> Batch[T]:
        arrived, payloads = msgpack.decode(entry)
        batch: Batch[T] = Batch(self._stream.name, 0, offset + 1)
        batch.decode(self._stream, payloads, [offset] * len(payloads), [arrived] * len(payloads))
        return batch


class LocalBroker:
    """A stream has at most one feed and one listener. Messages that have neither are dropped."""

    def __init__(self, journal: Journal | None = None, listeners: Listeners | None = None) -> None:
        self._journal = journal
        self._listeners = listeners or {}
        self._feeds: dict[Stream[Any], LocalFeed[Any]] = {}

    def home(self, board: str) -> int:
        return 0

    async def feed(self, stream: Stream[T], group: str) -> LocalFeed[T]:
        end = (await self._journal.read(stream.name))[1] if self._journal else 0
        self._feeds[stream] = feed = LocalFeed(stream, self._journal, end)
        return feed

    async def publish(self, outbox: Outbox, caused_at: float | None = None) -> None:
        for stream, messages in outbox.items():
            if messages and stream in self._feeds:
                await self._feeds[stream].append(messages, caused_at or time.time())
            if messages and stream in self._listeners:
                self._listeners[stream](messages)

    async def drain(self) -> None:
        """Waits until the agents have dealt with all that was published. This is the only back-pressure."""
        while busy := [feed for feed in self._feeds.values() if not feed.drained.is_set()]:
            await busy[0].drained.wait()

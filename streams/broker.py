"""The contract between the agents and what carries their messages: Kafka, or queues in one process."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol

from detection.messages import DeadLetter
from streams.codec import InvalidRecord
from streams.topics import Stream, T

Messages = Mapping[Stream[Any], Sequence[Any]]

POLL_SECONDS = 1.0
PART_RECORDS = 250
# A partition counts as stalled once one cause has held it up for this long.
STALL_SECONDS = 10


class ReadPosition(NamedTuple):
    """The next offset to read, and when the record before it arrived."""

    offset: int
    arrived: float


class Progress(NamedTuple):
    """The records still to be polled, or None while that is unknown; and why none can be, if that is so."""

    lag: int | None
    obstacle: str = ""


@dataclass
class PolledBatch(Generic[T]):
    """Consecutive records of a partition, each with its offset and the Unix time of its arrival."""

    source: str
    partition: int
    # The offset at which to go on after this batch.
    end: int
    records: list[T] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)
    # What these records yield was published before: they only rebuild state that has been lost.
    rebuilding: bool = False
    # The arrivals are the producers' timestamps, not the broker's, and may be the posts' own dates.
    has_producer_times: bool = False

    def decode(
        self, stream: Stream[T], payloads: list[bytes], offsets: list[int], arrivals: list[float]
    ) -> None:
        """In parts, so that a tick or a bad post sends only its own part down the slow path."""
        for start in range(0, len(payloads), PART_RECORDS):
            part = slice(start, start + PART_RECORDS)
            self._decode(stream, payloads[part], offsets[part], arrivals[part])

    def _decode(
        self, stream: Stream[T], payloads: list[bytes], offsets: list[int], arrivals: list[float]
    ) -> None:
        if records := stream.decode_all(payloads, min(arrivals)):
            self.records += records
            self.offsets += offsets
            self.arrivals += arrivals
            return
        for payload, offset, arrived in zip(payloads, offsets, arrivals, strict=True):
            try:
                self.records.append(stream.decode(payload, arrived))
            except InvalidRecord as error:
                self.set_aside(error, offset, payload)
            else:
                self.offsets.append(offset)
                self.arrivals.append(arrived)

    def set_aside(self, error: InvalidRecord, offset: int, payload: bytes) -> None:
        self.dead_letters.append(error.dead_letter(self.source, f"{self.partition}:{offset}", payload))


class Subscription(Protocol[T]):
    """One agent's view of a stream. A partition is paused until `seek` has given it a position."""

    # Whether it has been told its share of the partitions, which may be none.
    has_joined: bool
    partitions: set[int]
    # Partitions that wait for `seek`: they were just assigned or paused, or their offset has gone.
    paused: set[int]
    # Awaited before the partitions are shared out anew.
    before_rebalance: Callable[[], Awaitable[None]] | None

    async def seek(self, positions: Mapping[int, ReadPosition]) -> None:
        """Go on at each partition's position.

        If one no longer exists, go to the oldest record and say so in a dead letter. A partition whose
        broker cannot be reached stays paused.
        """

    def pause(self, partition: int) -> None:
        """Stops reading the partition, if it is still assigned, until the next `seek`."""

    async def poll(self) -> list[PolledBatch[T]]:
        """Waits for up to POLL_SECONDS. Call it again only when the last batches have been dealt with."""

    async def progress(self, partition: int) -> Progress:
        """From what the broker last said, so it does not wait."""

    async def commit(self, offsets: Mapping[int, int]) -> None:
        """Notes that all before each partition's offset is published and stored. It may fail in silence."""


class Broker(Protocol):
    def home(self, board: str) -> int:
        """The one partition in which the board is counted."""

    async def subscribe(self, stream: Stream[T], group: str) -> Subscription[T]:
        """The subscriptions of one group share the stream's partitions."""

    async def publish(self, outgoing: Messages, caused_at: float | None = None) -> None:
        """Returns once the messages are safe, each board's in their order.

        `caused_at`, the arrival of the post behind them, counts as their own arrival.
        """

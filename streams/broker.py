"""The contract between the agents and what carries their messages: Kafka, or queues in one process."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol

from detection.messages import DeadLetter
from streams.codec import InvalidRecord
from streams.topics import Stream, T

Outbox = Mapping[Stream[Any], Sequence[Any]]

POLL_SECONDS = 1.0
PART_RECORDS = 250
# A partition counts as stalled once one cause has held it up for this long.
STALL_SECONDS = 10


class Place(NamedTuple):
    """The next offset to read, and when the record before it arrived."""

    offset: int
    arrived: float


class Progress(NamedTuple):
    """The records still to be polled, or None while that is unknown; and why none can be, if that is so."""

    lag: int | None
    obstacle: str = ""


@dataclass
class Batch(Generic[T]):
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
    # Producers chose the arrivals, and may have given the posts' own dates.
    arrivals_are_claims: bool = False

    def decode(
        self, stream: Stream[T], payloads: list[bytes], offsets: list[int], arrivals: list[float]
    ) -> None:
        """In parts, so that a tick or a bad post keeps only its neighbours from the short cut."""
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


class Feed(Protocol[T]):
    """One agent's view of a stream. A partition yields nothing until `seek` has placed it."""

    # Whether it has been told its share of the partitions, which may be none.
    has_joined: bool
    partitions: set[int]
    # Partitions that were just assigned, or whose offset has gone.
    unplaced: set[int]
    # Awaited before the partitions are shared out anew.
    before_handover: Callable[[], Awaitable[None]] | None

    async def seek(self, places: Mapping[int, Place]) -> None:
        """Go on at each partition's place.

        If one no longer exists, go to the oldest record and say so in a dead letter. A partition whose
        broker cannot be reached stays unplaced.
        """

    def unplace(self, partition: int) -> None:
        """Stops reading the partition, if it is still this feed's, until the next `seek`."""

    async def poll(self) -> list[Batch[T]]:
        """Waits for up to POLL_SECONDS. Call it again only when the last batches have been dealt with."""

    async def progress(self, partition: int) -> Progress:
        """From what the broker last said, so it does not wait."""

    async def commit(self, offsets: Mapping[int, int]) -> None:
        """Notes that all before each partition's offset is published and stored. It may fail in silence."""


class Broker(Protocol):
    def home(self, board: str) -> int:
        """The one partition in which the board is counted."""

    async def feed(self, stream: Stream[T], group: str) -> Feed[T]:
        """The feeds of one group share the stream's partitions."""

    async def publish(self, outbox: Outbox, caused_at: float | None = None) -> None:
        """Returns once the messages are safe, each board's in their order.

        `caused_at`, the arrival of the post behind them, counts as their own arrival.
        """

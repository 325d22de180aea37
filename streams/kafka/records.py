"""Kafka's record batches, read so that no content can raise an error or fill the memory.

aiokafka's own reader raises at a header that is not UTF-8 and at a damaged batch, inflates without a limit,
and cannot step past any of these. `Batches` and `RecordBatch` take its place, and have the methods it calls.

Where aiokafka expects a record it is given many as one, since its work for each costs as much as reading it.
Keys and headers are skipped unread. The layout is at https://kafka.apache.org/documentation/#recordbatch.
"""

import struct
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka.record.util import calc_crc32c

from streams.codec import MAX_DEAD_LETTER_BYTES, MAX_RECORD_BYTES, InvalidRecord
from streams.kafka.inflating import inflate

# The first offset, and the length of the rest.
_FRAME = struct.Struct(">qI")
# After the frame: format, checksum, attributes, last offset, first and last time, producer and count.
_HEADER = struct.Struct(">12x4xbIhiqqq6xi")
_CHECKED_FROM = 21
_FORMAT = 2
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
# A batch is handed out in parts, each of which ends once it takes this much memory.
_PART_BYTES = 256_000
# About what a record takes in memory besides its payload.
_OVERHEAD_BYTES = 300


class Refusal(NamedTuple):
    offset: int
    error: InvalidRecord
    payload: bytes = b""


@dataclass(slots=True)
class Records:
    """Consecutive records of a partition: those that could be read, and why the others could not."""

    payloads: list[bytes] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    # The arrivals are the producer's timestamps, and not the broker's.
    has_producer_times: bool = False
    # Of the last record. A control record's key says how its transaction ended.
    key: bytes = b""

    @property
    def offset(self) -> int:
        """The last offset, or -1 if there is none. aiokafka goes on from the one after it."""
        return max(
            self.offsets[-1] if self.offsets else -1, self.refusals[-1].offset if self.refusals else -1
        )

    @property
    def size(self) -> int:
        """About the bytes that they take in memory."""
        refused = len(self.refusals) * MAX_DEAD_LETTER_BYTES
        return sum(map(len, self.payloads)) + _OVERHEAD_BYTES * len(self.payloads) + refused

    def extend(self, later: "Records") -> None:
        self.payloads += later.payloads
        self.offsets += later.offsets
        self.arrivals += later.arrivals
        self.refusals += later.refusals
        self.has_producer_times = later.has_producer_times if later.payloads else self.has_producer_times

    def take_before(self, offset: int) -> "Records":
        """Removes the records before that offset, and returns them."""
        count = bisect_left(self.offsets, offset)
        refused = [refusal for refusal in self.refusals if refusal.offset < offset]
        earlier = Records(
            self.payloads[:count],
            self.offsets[:count],
            self.arrivals[:count],
            refused,
            self.has_producer_times,
        )
        del self.payloads[:count], self.offsets[:count], self.arrivals[:count], self.refusals[: len(refused)]
        return earlier


class Batches:
    """What one fetch brought for one partition. The last batch may be cut short, and then comes again."""

    def __init__(self, data: bytes) -> None:
        self.data = memoryview(data)
        self._at = 0

    def size_in_bytes(self) -> int:
        return len(self.data)

    def has_next(self) -> bool:
        return self._at + _FRAME.size <= len(self.data) and self._next_end() <= len(self.data)

    def next_batch(self) -> "RecordBatch":
        start, self._at = self._at, self._next_end()
        return RecordBatch(self.data[start : self._at])

    def _next_end(self) -> int:
        length: int = _FRAME.unpack_from(self.data, self._at)[1]
        return self._at + _FRAME.size + length


class RecordBatch:
    def __init__(self, data: memoryview) -> None:
        self.base_offset: int = _FRAME.unpack_from(data)[0]
        header = _HEADER.unpack(bytes(data[: _HEADER.size]).ljust(_HEADER.size, b"\0"))
        version, checksum, attributes, last, self._first_ms, self._last_ms, self.producer_id, count = header
        span = max(last + 1, 1)
        self.next_offset: int = self.base_offset + span
        if len(data) >= _HEADER.size and checksum == calc_crc32c(data[_CHECKED_FROM:]):
            self._records = self._read(data[_HEADER.size :], attributes, count)
        else:
            # Either number may be the damaged one, and too long a step would skip sound records.
            sizes = [size for size in (span, count) if size > 0 and version == _FORMAT]
            self.next_offset, attributes = self.base_offset + min(sizes, default=1), 0
            why = "its checksum is wrong" if version == _FORMAT else f"it has the old format {version}"
            refusal = self._refusal(InvalidRecord("bad_batch", why), self.base_offset)
            self._records = iter([Records(refusals=[refusal])])
        self.is_transactional = bool(attributes & _TRANSACTIONAL)
        # Compaction may leave a control batch empty, and aiokafka would raise on looking for its record.
        self.is_control_batch = bool(attributes & _CONTROL) and count > 0

    def validate_crc(self) -> bool:
        """aiokafka would raise at a wrong checksum, so that is reported as a refusal instead."""
        return True

    def __iter__(self) -> Iterator[Records]:
        return self._records

    def __next__(self) -> Records:
        return next(self._records)

    def _read(self, packed: memoryview, attributes: int, count: int) -> Iterator[Records]:
        has_producer_times, base = not attributes & _APPEND_TIME, self.base_offset
        part, offset, end, room = Records(has_producer_times=has_producer_times), base - 1, 0, _PART_BYTES
        try:
            data = inflate(attributes & _CODEC, packed) if attributes & _CODEC else bytes(packed)
            for _ in range(count):
                length, at = _varint(data, end)
                end = at + length
                delay_ms, at = _varint(data, at + 1)
                step, at = _varint(data, at)
                key_size, key_at = _varint(data, at)
                size, at = _varint(data, key_at + key_size if key_size > 0 else key_at)
                is_in_order = offset < base + step < self.next_offset
                if not (is_in_order and at <= end <= len(data) and -1 <= size <= end - at):
                    raise IndexError
                offset = base + step
                if attributes & _CONTROL:
                    part.key = data[key_at : key_at + key_size]
                if size > MAX_RECORD_BYTES:
                    error = InvalidRecord("too_large", f"over the limit of {MAX_RECORD_BYTES} bytes")
                    part.refusals.append(Refusal(offset, error, data[at : at + MAX_DEAD_LETTER_BYTES]))
                else:
                    part.payloads.append(data[at : at + size])
                    part.offsets.append(offset)
                    ms = self._first_ms + delay_ms if has_producer_times else self._last_ms
                    part.arrivals.append(ms / 1000)
                if (room := room - size - _OVERHEAD_BYTES) < 0:
                    yield part
                    part, room = Records(has_producer_times=has_producer_times), _PART_BYTES
        except InvalidRecord as error:
            part.refusals.append(self._refusal(error, offset + 1))
        except (IndexError, OverflowError):
            malformed = InvalidRecord("bad_batch", "its records are malformed")
            part.refusals.append(self._refusal(malformed, offset + 1))
        yield part

    def _refusal(self, error: InvalidRecord, first: int) -> Refusal:
        """Refuses the batch from `first` on. It has the last offset, so that reading goes on after it."""
        last = self.next_offset - 1
        detail = f"the batch with offsets {min(first, last)} to {last} is left out, as {error.detail}"
        return Refusal(last, InvalidRecord(error.label, detail))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and the place after it. aiokafka's own would read past the end of the data."""
    number = data[at]
    if number < 0x80:
        return (number >> 1) ^ -(number & 1), at + 1
    number &= 0x7F
    for shift in 7, 14, 21, 28, 35, 42, 49, 56, 63:
        at += 1
        byte = data[at]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), at + 1
    raise OverflowError

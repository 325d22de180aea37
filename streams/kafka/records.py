"""Kafka's record batches, read so that no content can raise an error or fill the memory.

aiokafka's own reader raises at a header that is not UTF-8 and at a damaged batch, inflates without a limit,
and cannot step past any of these. `Batches` and `RecordBatch` take its place, and have the methods it calls.

Keys and headers are skipped unread. What cannot be read comes out as a record with a header: see `refusal`.
The layout is at https://kafka.apache.org/documentation/#recordbatch.
"""

import struct
from collections.abc import Iterator

from aiokafka import ConsumerRecord
from aiokafka.record.default_records import DefaultRecord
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


def refusal(message: ConsumerRecord) -> InvalidRecord:
    """Why a message that has headers could not be read."""
    ((label, detail),) = message.headers
    return InvalidRecord(label, detail.decode())


class Batches:
    """What one fetch brought for one partition. The last batch may be cut short, and then comes again."""

    def __init__(self, data: bytes) -> None:
        self._data = memoryview(data)
        self._at = 0

    def size_in_bytes(self) -> int:
        return len(self._data)

    def has_next(self) -> bool:
        return self._at + _FRAME.size <= len(self._data) and self._next_end() <= len(self._data)

    def next_batch(self) -> "RecordBatch":
        start, self._at = self._at, self._next_end()
        return RecordBatch(self._data[start : self._at])

    def _next_end(self) -> int:
        length: int = _FRAME.unpack_from(self._data, self._at)[1]
        return self._at + _FRAME.size + length


class RecordBatch:
    def __init__(self, data: memoryview) -> None:
        self.base_offset: int = _FRAME.unpack_from(data)[0]
        header = _HEADER.unpack(bytes(data[: _HEADER.size]).ljust(_HEADER.size, b"\0"))
        version, checksum, attributes, last, self._first_ms, self._last_ms, self.producer_id, count = header
        span = max(last + 1, 1)
        if len(data) >= _HEADER.size and checksum == calc_crc32c(data[_CHECKED_FROM:]):
            self._records = self._read(data[_HEADER.size :], attributes, count)
        else:
            # Either number may be the damaged one, and too long a step would skip sound records.
            span = min((size for size in (span, count) if size > 0 and version == _FORMAT), default=1)
            attributes = 0
            why = "its checksum is wrong" if version == _FORMAT else f"it has the old format {version}"
            self._records = self._refuse(InvalidRecord("bad_batch", why), self.base_offset)
        self.next_offset: int = self.base_offset + span
        self.is_transactional = bool(attributes & _TRANSACTIONAL)
        self.is_control_batch = bool(attributes & _CONTROL)

    def validate_crc(self) -> bool:
        """A wrong checksum is told by a record instead."""
        return True

    def __iter__(self) -> Iterator[DefaultRecord]:
        return self._records

    def __next__(self) -> DefaultRecord:
        return next(self._records)

    def _read(self, packed: memoryview, attributes: int, count: int) -> Iterator[DefaultRecord]:
        time_kind = int(bool(attributes & _APPEND_TIME))
        offset, end = self.base_offset - 1, 0
        try:
            data = inflate(attributes & _CODEC, packed) if attributes & _CODEC else bytes(packed)
            for _ in range(count):
                length, at = _varint(data, end)
                end = at + length
                delay_ms, at = _varint(data, at + 1)
                step, at = _varint(data, at)
                key_size, key_at = _varint(data, at)
                size, at = _varint(data, key_at + key_size if key_size > 0 else key_at)
                is_in_order = offset < self.base_offset + step < self.next_offset
                if not (is_in_order and at <= end <= len(data) and -1 <= size <= end - at):
                    raise IndexError
                offset = self.base_offset + step
                ms = self._last_ms if time_kind else self._first_ms + delay_ms
                if size > MAX_RECORD_BYTES:
                    error = InvalidRecord("too_large", f"over the limit of {MAX_RECORD_BYTES} bytes")
                    yield _refused(error, offset, data[at : at + MAX_DEAD_LETTER_BYTES])
                else:
                    # The key of a control record says how its transaction ended.
                    key = data[key_at : key_at + key_size] if attributes & _CONTROL else None
                    yield DefaultRecord(offset, ms, time_kind, key, data[at : at + size], [])
        except InvalidRecord as error:
            yield from self._refuse(error, offset + 1)
        except (IndexError, OverflowError):
            yield from self._refuse(InvalidRecord("bad_batch", "its records are malformed"), offset + 1)

    def _refuse(self, error: InvalidRecord, first: int) -> Iterator[DefaultRecord]:
        """One record stands for the rest of the batch. It has the last offset, to go on from there."""
        last = self.next_offset - 1
        detail = f"the batch with offsets {min(first, last)} to {last} is left out, as {error.detail}"
        yield _refused(InvalidRecord(error.label, detail), last, b"")


def _refused(error: InvalidRecord, offset: int, start: bytes) -> DefaultRecord:
    return DefaultRecord(offset, 0, 0, None, start, [(error.label, error.detail.encode())])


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

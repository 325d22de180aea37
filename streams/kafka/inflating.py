"""Kafka's four compressions, undone within a limit. A few kilobytes can inflate to gigabytes."""

import mmap
import struct
from collections.abc import Callable

import cramjam

from streams.codec import InvalidRecord

# Producers send batches of up to about 1 MB, and text shrinks to no less than a tenth.
MAX_BATCH_BYTES = 32_000_000

# Java's client puts snappy in blocks with their lengths, after this mark and two version numbers.
_BLOCKS_MARK = b"\x82SNAPPY\0"
_BLOCKS_START = 16
_LENGTH = struct.Struct(">I")

# Only the pages that have been written take memory.
_room = memoryview(mmap.mmap(-1, MAX_BATCH_BYTES, access=mmap.ACCESS_COPY))


class _Full(Exception):
    pass


def inflate(codec: int, data: memoryview) -> bytes:
    """Raises InvalidRecord, and nothing else. Call it from one thread only."""
    if codec not in _CODECS:
        raise InvalidRecord("bad_batch", f"its compression, number {codec}, is unknown")
    name, inflate_into = _CODECS[codec]
    try:
        return bytes(_room[: inflate_into(data, _room)])
    except (_Full, cramjam.DecompressionError, struct.error) as error:
        if isinstance(error, _Full) or "failed to write whole buffer" in str(error):
            why = f"its {len(data)} bytes of {name} inflate to over the limit of {MAX_BATCH_BYTES}"
            raise InvalidRecord("too_large", why) from None
        raise InvalidRecord("bad_batch", f"it is not valid {name}: {error}") from None


def _snappy_into(data: memoryview, room: memoryview) -> int:
    if data[: len(_BLOCKS_MARK)] != _BLOCKS_MARK:
        return _snappy_block_into(data, room, 0)
    at, size = _BLOCKS_START, 0
    while at < len(data):
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(data, at)[0]
        size += _snappy_block_into(data[start:at], room, size)
    return size


def _snappy_block_into(block: memoryview, room: memoryview, used: int) -> int:
    if used + cramjam.snappy.decompress_raw_len(block) > len(room):
        raise _Full
    return cramjam.snappy.decompress_raw_into(block, room[used:])


_CODECS: dict[int, tuple[str, Callable[[memoryview, memoryview], int]]] = {
    1: ("gzip", cramjam.gzip.decompress_into),
    2: ("snappy", _snappy_into),
    3: ("lz4", cramjam.lz4.decompress_into),
    4: ("zstd", cramjam.zstd.decompress_into),
}

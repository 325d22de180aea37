"""A board's derived state as bytes. They are only a cache: under another fingerprint they are never read."""

import hashlib
import zlib
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from detection.jit.tables import refilled, used
from detection.kernel.memory import Memory, empty_memory
from detection.models import JUDGE_FILE, load_reader
from detection.settings import BoardSettings


@lru_cache(maxsize=256)
def fingerprint(settings: BoardSettings) -> str:
    """Of all that shapes the derived state. The judge, the sensitivity and `follow` shape only messages."""
    shaping = replace(settings, sensitivity=1.0, follow=(), history_days=0, detector_model=None)
    reader = [zlib.crc32(array.data) for array in load_reader(settings.detector_model)]
    return hashlib.sha256(msgpack.encode((_package_checksums(), reader, shaping))).hexdigest()[:16]


@cache
def _package_checksums() -> list[int]:
    paths = sorted(Path(__file__).parents[1].rglob("*.*"))
    shaping = [path for path in paths if "__pycache__" not in path.parts and path.name != JUDGE_FILE]
    return [zlib.crc32(path.read_bytes()) for path in shaping if path.is_file()]


def pack(memory: Memory) -> bytes:
    state, *tables = memory._asdict().values()
    return msgpack.encode([rows.view(np.uint8).data for rows in (state, *map(used, tables))])


def unpack(payload: bytes) -> Memory | None:
    """None if a part of it is missing."""
    state, *tables = empty_memory()._asdict().values()
    try:
        its_state, *its_rows = msgpack.decode(payload, type=list[memoryview])
    except DecodeError:
        return None
    state[:] = np.frombuffer(its_state, state.dtype)
    pairs = zip(tables, its_rows, strict=True)
    return Memory(state, *[refilled(table, np.frombuffer(rows, table.rows.dtype)) for table, rows in pairs])

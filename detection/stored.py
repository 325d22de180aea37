"""A board's working state as MessagePack."""

from typing import Any

import msgspec
import numpy as np
from msgspec import msgpack

from detection.errors import BurstwatchError
from detection.memory import Memory, empty_memory
from detection.tables import refilled, used
from detection.topics.tracked import Register
from detection.upgrade import is_format_1, upgraded


class Working(msgspec.Struct):
    timezone: str
    method: str
    # For each table of `Memory`, its rows as they lie in memory.
    tables: dict[str, memoryview]
    # The fields and types of those rows, so that another layout is refused and never misread.
    layout: dict[str, str]
    topics: msgspec.Raw


def _layout(memory: Memory) -> dict[str, str]:
    rows = {name: table if name == "state" else table.rows for name, table in memory._asdict().items()}
    return {name: str(its.dtype.descr) for name, its in rows.items()}


_LAYOUT = _layout(empty_memory())


def pack(timezone: str, method: str, memory: Memory, topics: Register) -> bytes:
    tables = {
        name: (table if name == "state" else used(table)).view(np.uint8).data
        for name, table in memory._asdict().items()
    }
    return msgpack.encode(Working(timezone, method, tables, _LAYOUT, msgspec.Raw(msgpack.encode(topics))))


def unpack(board: str, payload: bytes) -> tuple[str, Memory, Register]:
    """The time zone of the board's days, its memory and its topics."""
    try:
        working = msgpack.decode(payload, type=Working)
        if is_format_1(working.layout):
            topics = msgpack.decode(working.topics)
            memory = upgraded(working.tables, working.layout, topics)
            return working.timezone, memory, msgspec.convert(topics, Register)
        return working.timezone, _memory(working), msgpack.decode(working.topics, type=Register)
    except (msgspec.DecodeError, ValueError, KeyError) as error:
        raise BurstwatchError(f"the stored state of board {board!r} is damaged: {error}") from None


def _memory(working: Working) -> Memory:
    if working.layout != _LAYOUT:
        raise ValueError("its tables have another layout")
    blank = empty_memory()
    tables: dict[str, Any] = {
        name: refilled(table, np.frombuffer(working.tables[name], table.rows.dtype))
        for name, table in blank._asdict().items()
        if name != "state"
    }
    blank.state[:] = np.frombuffer(working.tables["state"], blank.state.dtype)
    return blank._replace(**tables)

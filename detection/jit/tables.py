"""Growable arrays, the only containers of the compiled code.

Python makes room with `reserve`; compiled code then appends without checking. Rows refer to each other
by number, and NONE refers to nothing.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled, inner
from detection.jit.keys import Key
from detection.jit.references import by_reference

NONE = -1
Rows = NDArray[Any]
# One row of a structured array. Compiled code reads its fields as attributes.
Row = Any

_SMALL_BYTES = 32_000
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@by_reference
class Table(NamedTuple):
    rows: Rows
    size: NDArray[np.int64]


@by_reference
class Keyed(NamedTuple):
    """A table whose rows are found by their `key` field, through an open-addressing index."""

    rows: Rows
    size: NDArray[np.int64]
    slots: NDArray[np.int32]


@by_reference
class Sums(NamedTuple):
    """A sparse vector over row numbers, for scratch work. Values are positive; `clear` it before use."""

    values: NDArray[np.float64]
    members: NDArray[np.int32]
    size: NDArray[np.int64]


AnyTable = TypeVar("AnyTable", Table, Keyed)


def table(dtype: DTypeLike, room: int = 0) -> Table:
    return Table(np.zeros(room, dtype), np.zeros(1, np.int64))


def keyed(dtype: DTypeLike, room: int = 0) -> Keyed:
    return refilled(Keyed(*table(dtype), np.zeros(0, np.int32)), np.zeros(0, dtype), room)


def sums(room: int) -> Sums:
    return Sums(np.zeros(room), np.zeros(room + 1, np.int32), np.zeros(1, np.int64))


def used(of: Table | Keyed) -> Rows:
    return of.rows[: of.size[0]]


def refilled(old: AnyTable, rows: Rows, room: int = 0) -> AnyTable:
    """A table like `old` that holds `rows`, with room for more."""
    filled = np.zeros(len(rows) + room, old.rows.dtype)
    # Copying as bytes is many times faster than copying field by field.
    filled[: len(rows)].view(np.uint8)[:] = rows.view(np.uint8)
    size = np.array([len(rows)], np.int64)
    if isinstance(old, Table):
        return Table(filled, size)
    slots = np.empty(1 << (len(filled) * 5 // 4).bit_length(), np.int32)
    index(slots, rows["key"].copy())
    return Keyed(filled, size, slots)


def read_only(rows: Rows) -> Keyed:
    """A table that never grows. Its index is sparse, which makes a search for an absent key quick."""
    slots = np.empty(4 << len(rows).bit_length(), np.int32)
    index(slots, rows["key"].copy())
    return Keyed(rows, np.array([len(rows)], np.int64), slots)


def reserve(old: AnyTable, room: int) -> AnyTable:
    size = int(old.size[0])
    if size + room <= len(old.rows):
        return old
    # Small tables double. Larger ones grow modestly, because a worker holds thousands of them.
    spare = max(size // 4, min(size + 256, _SMALL_BYTES // old.rows.itemsize))
    return refilled(old, used(old), room + spare)


@inner
def has_room(of: Table | Keyed, room: int) -> bool:
    return bool(of.size[0] + room <= len(of.rows))


@inner
def append(to: Table | Keyed) -> int:
    row: int = to.size[0]
    to.size[0] = row + 1
    return row


@inner
def append_bytes(to: Table, source: NDArray[np.uint8], start: int, end: int) -> int:
    first: int = to.size[0]
    for offset in range(end - start):
        to.rows[np.uint64(first + offset)] = source[np.uint64(start + offset)]
    to.size[0] = first + end - start
    return first


@inner
def first_slot(key: Key, slot_count: int) -> int:
    return np.int64((key * _SPREAD) >> np.uint64(32)) & (slot_count - 1)  # type: ignore[return-value]


@inner
def _tag(key: Key, slot_count: int) -> int:
    """More bits of the key's hash, in the part of a slot that no row number reaches."""
    return np.int64((key * _SPREAD) & np.uint64(0x7FFFFFFF)) & -slot_count  # type: ignore[return-value]


@inner
def _search(within: Keyed, key: Key) -> tuple[int, int]:
    """The key's slot and its row, or a free slot and NONE. Tags spare fetching the rows of other keys."""
    count = len(within.slots)
    slot, tag = first_slot(key, count), _tag(key, count)
    while within.slots[np.uint64(slot)] != NONE:
        row = within.slots[np.uint64(slot)] ^ tag
        if row < count and within.rows[np.uint64(row)].key == key:
            return slot, row
        slot = (slot + 1) & (count - 1)
    return slot, NONE


@inner
def find(within: Keyed, key: Key) -> int:
    return _search(within, key)[1]


@inner
def intern(within: Keyed, key: Key) -> tuple[int, bool]:
    """The key's row, and whether it was just added. A new row is all zeros but for the key."""
    slot, row = _search(within, key)
    if row != NONE:
        return row, False
    row = append(within)
    within.slots[slot], within.rows[row].key = row | _tag(key, len(within.slots)), key
    return row, True


@compiled
def rows_of(table: Keyed, keys: NDArray[np.uint64]) -> Integers:
    rows = np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        rows[place] = find(table, keys[place])
    return rows


@compiled
def index(slots: NDArray[np.int32], keys: NDArray[np.uint64]) -> None:
    slots[:] = NONE
    for row in range(len(keys)):
        slot = first_slot(keys[row], len(slots))
        while slots[slot] != NONE:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row | _tag(keys[row], len(slots))


@inner
def add(to: Sums, row: int, value: float) -> None:
    # No branch, which would be guessed wrong half the time, and no check for negative places.
    to.members[np.uint64(to.size[0])] = row
    to.size[0] += to.values[np.uint64(row)] == 0
    to.values[np.uint64(row)] += value


@inner
def clear(vector: Sums) -> None:
    for member in range(vector.size[0]):
        vector.values[np.uint32(vector.members[member])] = 0
    vector.size[0] = 0


@inner
def rank(best: Table, limit: int, row: int, score: float) -> None:
    """Keeps the `limit` rows with the highest scores, highest first. Of equals, the earlier stays ahead."""
    place = best.size[0]
    if place < limit:
        best.size[0] += 1
    elif score > best.rows[limit - 1].score:
        place = limit - 1
    else:
        return
    while place > 0 and best.rows[place - 1].score < score:
        best.rows[place] = best.rows[place - 1]
        place -= 1
    best.rows[place].row, best.rows[place].score = row, score

"""Which slot of a Redis Cluster holds a table, and how a write to several slots stays whole.

The boards are nearly all of the state, so they are spread: each partition has a slot, for its boards and its
burst agent's tables. All other tables are in the slot `shared`.

Redis has no transaction across slots. Such a write is committed in its guard's slot, together with a record
of what it has yet to do in the others. That is done next: by the writer or, if it dies, by whoever takes a
lease in the slot or writes across from it. Each other slot notes the last write that it took from there, so a
write takes effect once, and one that a frozen worker finishes late undoes nothing.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Protocol
from urllib.parse import unquote

from msgspec import Struct, msgpack

from state.store import Appended, Conflict, Guard, Writes

SHARED = "shared"
FIELD = "write"

_NUMBERED = re.compile(r"(?:burst|slot):(\d+)(?::|\Z)")
_OF_A_BOARD = re.compile(r"board:([^:]*):")

Get = Callable[[str, str], Awaitable[bytes | None]]


class WriteInSlot(Protocol):
    async def __call__(self, changes: Writes, /, *guards: Guard) -> None: ...


def board_of(table: str) -> str | None:
    return unquote(match[1]) if (match := _OF_A_BOARD.match(table)) else None


def slot_of(table: str, home: Callable[[str], int]) -> str:
    """The hash tag. `home` gives a board's partition."""
    if (board := board_of(table)) is not None:
        return str(home(board))
    return match[1] if (match := _NUMBERED.match(table)) else SHARED


class PendingPart(Struct):
    """What a write has to do in one other slot, as long as that slot's last write is `after`."""

    slot: str
    after: bytes | None
    # A list holds the one tail of an `Appended`.
    tables: dict[str, dict[str, bytes | list[bytes] | None]]


class Pending(Struct):
    id: bytes
    parts: list[PendingPart] = []


class AcrossSlots:
    def __init__(self, get: Get, write: WriteInSlot) -> None:
        self._get = get
        self._write = write

    async def write(self, slot: str, changes: Mapping[str, Writes], *guards: Guard) -> None:
        """`changes` are by slot, and the guards are in `slot`."""
        while True:
            last = await self.finish(slot)
            parts = [
                PendingPart(other, await self._get(_applied(other, slot), FIELD), _packed(its))
                for other, its in changes.items()
                if other != slot
            ]
            record = {_pending(slot): {FIELD: msgpack.encode(Pending(secrets.token_bytes(8), parts))}}
            try:
                await self._write(changes.get(slot, {}) | record, *guards, Guard(_pending(slot), FIELD, last))
            except Conflict:
                # Otherwise only another write from this slot came between, which is no conflict.
                if await self._get(_pending(slot), FIELD) == last:
                    raise
            else:
                await self.finish(slot)
                return

    async def finish(self, slot: str) -> bytes | None:
        """Returns the slot's record, once it has nothing left to do."""
        while stored := await self._get(_pending(slot), FIELD):
            pending = msgpack.decode(stored, type=Pending)
            if not pending.parts:
                break
            for part in pending.parts:
                await self._apply(part, _applied(part.slot, slot), pending.id)
            done = {_pending(slot): {FIELD: msgpack.encode(Pending(pending.id))}}
            with suppress(Conflict):
                await self._write({**done}, Guard(_pending(slot), FIELD, stored))
        return stored

    async def _apply(self, part: PendingPart, applied: str, write_id: bytes) -> None:
        while await self._get(applied, FIELD) == part.after:
            with suppress(Conflict):
                changes = _unpacked(part) | {applied: {FIELD: write_id}}
                return await self._write(changes, Guard(applied, FIELD, part.after))
        return None


def by_slot(changes: Writes, home: Callable[[str], int]) -> dict[str, Writes]:
    slots = defaultdict[str, Writes](dict)
    for table, fields in changes.items():
        if fields:
            slots[slot_of(table, home)][table] = fields
    return slots


def _pending(slot: str) -> str:
    return f"slot:{slot}:pending"


def _applied(slot: str, origin: str) -> str:
    return f"slot:{slot}:applied:{origin}"


def _packed(changes: Writes) -> dict[str, dict[str, bytes | list[bytes] | None]]:
    return {
        table: {
            field: [value.tail] if isinstance(value, Appended) else None if value is None else bytes(value)
            for field, value in fields.items()
        }
        for table, fields in changes.items()
    }


def _unpacked(part: PendingPart) -> Writes:
    return {
        table: {field: Appended(*one) if isinstance(one, list) else one for field, one in fields.items()}
        for table, fields in part.tables.items()
    }

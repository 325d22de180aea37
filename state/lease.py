"""The right to checkpoint one partition, and how far its stored state has got."""

import asyncio
import secrets

from msgspec import Struct, msgpack

from state.store import ABOUT, HOMES, Guard, Store, Writes

CURSOR = "cursor"


class Cursor(Struct):
    """The next offset to read, when the record before it arrived, and the lease that wrote this."""

    offset: int = 0
    arrived: float = 0.0
    owner: str = ""


class Lease:
    """Use in this order: `find`, load the state, `take`, then `save` as often as needed.

    Every write replaces the cursor that this lease saw last, or raises Conflict. So a worker cannot write
    once another has taken over, nor on top of a store that was emptied or rolled back.
    """

    def __init__(self, store: Store, table: str, stored: bytes | None) -> None:
        self._store = store
        self._guard = Guard(table, CURSOR, stored)
        self._owner = secrets.token_hex(8)
        self._writing = asyncio.Lock()
        self.cursor = msgpack.decode(stored, type=Cursor) if stored else Cursor()

    @classmethod
    async def find(cls, store: Store, agent: str, partition: int) -> "Lease":
        table = f"{agent}:{partition}:lease"
        stored = await store.get(table, CURSOR)
        # In this order, so that what is loaded next covers all up to that cursor.
        await store.finish_writes(table)
        return cls(store, table, stored)

    async def take(self) -> None:
        homes = {HOMES: b"%d" % self._store.homes} if self._store.homes else {}
        await self.save({ABOUT: {"format": b"", **homes}}, self.cursor.offset, self.cursor.arrived)

    async def is_held(self) -> bool:
        async with self._writing:
            return await self._store.get(self._guard.table, CURSOR) == self._guard.value

    async def save(self, changes: Writes, offset: int, arrived: float) -> None:
        cursor = Cursor(offset, arrived, self._owner)
        stored = msgpack.encode(cursor)
        async with self._writing:
            await self._store.write({**changes, self._guard.table: {CURSOR: stored}}, self._guard)
            self.cursor, self._guard = cursor, self._guard._replace(value=stored)

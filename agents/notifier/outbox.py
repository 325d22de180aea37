"""The stored notifications that one destination has yet to get."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct, msgpack

from state.store import Conflict, Guard, Store, Writes
from streams.formats.names import digest
from streams.sinks.notification import Notification

Stored = TypeVar("Stored", bound=Struct)


class OutboxEntry(Struct):
    notification: Notification
    # When it became news.
    dated: float
    attempts: int = 0
    not_before: float = 0.0
    parts_sent: int = 0
    # It has arrived, and stays only to be repeated.
    is_delivered: bool = False


async def revise(
    store: Store, table: str, key: str, kind: type[Stored], change: Callable[[Stored], Writes]
) -> Stored:
    """`change` alters the stored value in place, and returns what else to write with it, if it has changed.

    It is called anew if another writer came between.
    """
    while True:
        stored = await store.get(table, key)
        value = msgpack.decode(stored, type=kind) if stored else kind()
        others = change(value)
        with suppress(Conflict):
            if (revised := msgpack.encode(value)) != stored:
                await store.write({table: {key: revised}, **others}, Guard(table, key, stored))
            return value


class Outbox:
    def __init__(self, store: Store, destination: str) -> None:
        # The address is a secret, so the store knows only its digest.
        self.key = digest(destination)
        self._store = store
        self._table = f"notifier:outbox:{self.key}"
        self._stored: dict[str, bytes] = {}

    def adding(self, *entries: OutboxEntry) -> Writes:
        return {self._table: {entry.notification.id: msgpack.encode(entry) for entry in entries}}

    async def decide(
        self, table: str, kind: type[Stored], rule: Callable[[Stored], list[OutboxEntry]]
    ) -> Stored:
        """`rule` changes the destination's value in the table. It is stored with the entries returned."""
        return await revise(self._store, table, self.key, kind, lambda value: self.adding(*rule(value)))

    async def read(self) -> list[OutboxEntry]:
        self._stored = await self._store.read(self._table)
        return [msgpack.decode(stored, type=OutboxEntry) for stored in self._stored.values()]

    async def update(self, entry: OutboxEntry) -> None:
        """Raises Conflict if another process has changed or removed it since this one last saw it."""
        key = entry.notification.id
        await self._store.write(self.adding(entry), Guard(self._table, key, self._stored[key]))
        self._stored[key] = msgpack.encode(entry)

    async def remove(self, entry: OutboxEntry) -> None:
        await self._store.write({self._table: {entry.notification.id: None}})

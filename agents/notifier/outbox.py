"""The stored notifications that one destination has yet to get."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import Struct, msgpack

from state.store import Changes, Conflict, Guard, Store
from streams.formats.names import digest
from streams.sinks.notification import Notification

Kept = TypeVar("Kept", bound=Struct)


class Parcel(Struct):
    notification: Notification
    # When it became news.
    dated: float
    attempts: int = 0
    not_before: float = 0.0
    parts_sent: int = 0
    # It has arrived, and stays only to be repeated.
    is_delivered: bool = False


class Outbox:
    def __init__(self, store: Store, destination: str) -> None:
        # The address is a secret, so the store knows only its digest.
        self.key = digest(destination)
        self._store = store
        self._table = f"notifier:outbox:{self.key}"
        self._stored: dict[str, bytes] = {}

    def adding(self, *parcels: Parcel) -> Changes:
        return {self._table: {parcel.notification.id: msgpack.encode(parcel) for parcel in parcels}}

    async def decide(self, table: str, kind: type[Kept], rule: Callable[[Kept], list[Parcel]]) -> Kept:
        """`rule` changes what the table keeps for the destination, which is stored with the rule's parcels.

        It is called anew if another writer came between.
        """
        while True:
            stored = await self._store.get(table, self.key)
            kept = msgpack.decode(stored, type=kind) if stored else kind()
            parcels = rule(kept)
            with suppress(Conflict):
                if (decided := msgpack.encode(kept)) != stored:
                    changes: Changes = {table: {self.key: decided}, **self.adding(*parcels)}
                    await self._store.write(changes, Guard(table, self.key, stored))
                return kept

    async def read(self) -> list[Parcel]:
        self._stored = await self._store.read(self._table)
        return [msgpack.decode(stored, type=Parcel) for stored in self._stored.values()]

    async def update(self, parcel: Parcel) -> None:
        """Raises Conflict if another process has changed or removed it since this one last saw it."""
        key = parcel.notification.id
        await self._store.write(self.adding(parcel), Guard(self._table, key, self._stored[key]))
        self._stored[key] = msgpack.encode(parcel)

    async def remove(self, parcel: Parcel) -> None:
        await self._store.write({self._table: {parcel.notification.id: None}})

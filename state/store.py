"""The store contract: named tables of byte values, changed atomically.

Every value is stored behind a header with the format's version and a checksum.
"""

import struct
import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from detection.errors import BurstwatchError

FORMAT = 2
# Its field "format" is written with every lease, so that an older release stops before it changes anything.
ABOUT = "about"
# A board's home is the one partition that counts it. This field holds the number of such partitions.
HOMES = "homes"
HEADER = struct.Struct("<HI")


class Appended(NamedTuple):
    """Bytes to add to a value, which is then not sent again. Nobody else may be writing it."""

    tail: bytes


class Extension(NamedTuple):
    """What a store makes of `Appended`: the value keeps its body, between this header and this tail."""

    header: bytes
    tail: bytes


Value = bytes | memoryview | Appended | None
# Table, then field, then the new value. None deletes the field.
Writes = dict[str, Mapping[str, Value]]
# The same, one by one and with their headers. They are made as they are written, since they can be large.
Framed = Iterable[tuple[str, str, bytes | Extension | None]]


class StoreUnavailable(BurstwatchError):
    """Try again later. A write that raised this took place wholly or not at all."""


class Damaged(BurstwatchError):
    """A value does not match its checksum."""


class Conflict(Exception):
    """The guarded field holds something else, so nothing was written. Read again."""


class Guard(NamedTuple):
    """The value that a field must hold for a write to take place. None means no value."""

    table: str
    field: str
    value: bytes | None

    def holds(self, framed: bytes | None) -> bool:
        """Whatever the format in its header, which is an earlier one after an upgrade."""
        return (framed and framed[HEADER.size :]) == self.value


class Store(ABC):
    """Any call may raise StoreUnavailable."""

    name: str
    homes = 0

    async def check(self) -> None:
        """Raises at once if the store is out of reach, unsafe, or written by a newer release."""
        await self.get(ABOUT, "format")

    async def read(self, table: str, fields: Collection[str] | None = None) -> dict[str, bytes]:
        """Those of the fields that exist, or the whole table. Refuses damaged and newer values."""
        stored = await self._read(table, fields) if fields is None or fields else {}
        return {field: self._unframe(table, field, value) for field, value in stored.items()}

    async def get(self, table: str, field: str) -> bytes | None:
        return (await self.read(table, [field])).get(field)

    async def write(self, changes: Writes, guard: Guard | None = None) -> None:
        """Makes all the changes or none. Raises Conflict if the guard does not hold."""
        await self._write(await self.framed(changes), guard)

    async def framed(self, changes: Writes) -> Framed:
        headers = {
            (table, field): await self._header(table, field)
            for table, fields in changes.items()
            for field, value in fields.items()
            if isinstance(value, Appended)
        }
        return (
            (table, field, _frame(value, headers.get((table, field))))
            for table, fields in changes.items()
            for field, value in fields.items()
        )

    async def stored_homes(self) -> int:
        """Over how many of Kafka's partitions the boards are spread, or 0 if no worker has said so."""
        return int(await self.get(ABOUT, HOMES) or 0)

    async def set_homes(self, homes: int) -> None:
        """Call it before writing any board. The number is stored with every lease, to outlast a loss."""
        if (stored := await self.stored_homes()) not in (0, homes):
            raise other_homes(stored, homes)
        self.homes = homes

    async def finish_writes(self, table: str) -> None:  # noqa: B027
        """On a cluster, completes a write under a guard in this table whose writer died half-way."""

    async def compact(self) -> None:  # noqa: B027
        """Rewrites the store's file, if it has one, so that no trace of what was deleted stays there."""

    @abstractmethod
    async def fields(self, table: str) -> list[str]: ...

    @abstractmethod
    async def aclose(self) -> None: ...

    @abstractmethod
    async def _read(self, table: str, fields: Collection[str] | None) -> Mapping[str, bytes]: ...

    @abstractmethod
    async def _header(self, table: str, field: str) -> bytes | None: ...

    @abstractmethod
    async def _write(self, changes: Framed, guard: Guard | None) -> None: ...

    def _unframe(self, table: str, field: str, framed: bytes) -> bytes:
        value = framed[HEADER.size :]
        if len(framed) < HEADER.size or HEADER.unpack_from(framed)[1] != zlib.crc32(value):
            raise Damaged(f"{self.name}: {table} {field!r} is damaged; it was left as it is")
        if (version := HEADER.unpack_from(framed)[0]) > FORMAT:
            raise BurstwatchError(
                f"{self.name}: {table} {field!r} has format {version} and this release reads up to format "
                f"{FORMAT}; upgrade burstwatch"
            )
        return value


def other_homes(stored: int, homes: int) -> BurstwatchError:
    return BurstwatchError(
        f"the stored boards are spread over {stored} partitions, and Kafka's topics over {homes}; "
        "use another `prefix`, or delete its keys in Redis"
    )


def _frame(value: Value, header: bytes | None) -> bytes | Extension | None:
    if isinstance(value, Appended):
        if header and len(header) == HEADER.size:
            return Extension(
                HEADER.pack(FORMAT, zlib.crc32(value.tail, HEADER.unpack(header)[1])), value.tail
            )
        value = value.tail
    return None if value is None else HEADER.pack(FORMAT, zlib.crc32(value)) + value

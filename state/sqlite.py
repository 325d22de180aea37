"""The store in one SQLite file, or in memory."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from detection.errors import BurstwatchError
from state.store import HEADER, Conflict, Extension, Framed, Guard, Store

SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS state (name TEXT, field TEXT, value BLOB NOT NULL, PRIMARY KEY (name, field));
"""


class SqliteStore(Store):
    """With `exclusive`, no other exclusive store can open the file until this one is closed."""

    def __init__(self, path: Path | None = None, *, exclusive: bool = False) -> None:
        self.name = str(path or ":memory:")
        self._lock: sqlite3.Connection | None = None
        with self._reaching():
            if path:
                # It holds what people posted, perhaps on a private board.
                path.touch(mode=0o600)
                _refuse_hard_links(path)
                self._lock = _lock(path) if exclusive else None
            self._db = sqlite3.connect(self.name, isolation_level=None)
            self._db.executescript(SCHEMA)

    async def fields(self, table: str) -> list[str]:
        with self._reaching():
            return [field for (field,) in self._db.execute("SELECT field FROM state WHERE name = ?", [table])]

    async def compact(self) -> None:
        """`secure_delete` misses the old copies of rows that SQLite has moved from one page to another."""
        with self._reaching():
            self._db.execute("VACUUM")

    async def aclose(self) -> None:
        self._db.close()
        if self._lock:
            self._lock.close()

    async def _read(self, table: str, fields: Collection[str] | None) -> dict[str, bytes]:
        with self._reaching():
            if fields is None:
                return dict(self._db.execute("SELECT field, value FROM state WHERE name = ?", [table]))
            return {field: value for field in fields if (value := self._value(table, field)) is not None}

    async def _header(self, table: str, field: str) -> bytes | None:
        query = f"SELECT substr(value, 1, {HEADER.size}) FROM state WHERE name = ? AND field = ?"
        with self._reaching():
            return next((header for (header,) in self._db.execute(query, [table, field])), None)

    async def _write(self, changes: Framed, guard: Guard | None) -> None:
        with self._reaching(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if guard and not guard.holds(self._value(guard.table, guard.field)):
                raise Conflict
            for table, field, value in changes:
                if isinstance(value, Extension):
                    value = value.header + (self._value(table, field) or b"")[HEADER.size :] + value.tail
                if value is None:
                    self._db.execute("DELETE FROM state WHERE name = ? AND field = ?", [table, field])
                else:
                    self._db.execute("REPLACE INTO state VALUES (?, ?, ?)", [table, field, value])

    def _value(self, table: str, field: str) -> bytes | None:
        query = "SELECT value FROM state WHERE name = ? AND field = ?"
        row = self._db.execute(query, [table, field]).fetchone()
        return row[0] if row else None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise BurstwatchError(f"{self.name}: {error}") from None


def _refuse_hard_links(path: Path) -> None:
    """Each name would get a lock and a write-ahead log of its own, and miss the writes under the other."""
    if path.is_file() and (names := path.stat().st_nlink) > 1:
        raise BurstwatchError(f"{path} has {names} hard links, which SQLite cannot share; keep only one")


def _lock(path: Path) -> sqlite3.Connection:
    """An open transaction on a file beside the store: a lock that is portable and dies with its process."""
    lock = sqlite3.connect(f"{path.resolve()}.lock", timeout=0, isolation_level=None)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        raise BurstwatchError(f"{path} is in use by another burstwatch; stop it, or use --state") from None
    return lock

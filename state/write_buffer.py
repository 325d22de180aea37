"""Changes that are not yet written, through which the store can be read as if they were."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from state.store import Appended, Store, Value, Writes


class WriteBuffer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tables: defaultdict[str, dict[str, bytes | memoryview | None]] = defaultdict(dict)
        self._tails: defaultdict[str, defaultdict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))

    @property
    def changes(self) -> Writes:
        changes: dict[str, dict[str, Value]] = {table: dict(fields) for table, fields in self._tables.items()}
        for table, tails in self._tails.items():
            its = changes.setdefault(table, {})
            for field, parts in tails.items():
                tail = b"".join(parts)
                its[field] = (
                    bytes(self._tables[table][field] or b"") + tail if field in its else Appended(tail)
                )
        return dict(changes)

    def put(self, table: str, fields: Mapping[str, bytes | memoryview | None]) -> None:
        """None deletes a field."""
        self._tables[table].update(fields)
        for field in fields.keys() & self._tails[table].keys():
            del self._tails[table][field]

    def append(self, table: str, field: str, tail: bytes) -> None:
        self._tails[table][field].append(tail)

    async def clear(self, table: str) -> None:
        self.put(table, dict.fromkeys(await self.fields(table)))

    async def fields(self, table: str) -> list[str]:
        buffered = self._tables[table]
        stored = {*await self._store.fields(table), *buffered}
        return list(
            {field for field in stored if buffered.get(field, b"") is not None} | set(self._tails[table])
        )

    async def read(self, table: str, fields: Collection[str] | None = None) -> dict[str, bytes]:
        buffered, tails = self._tables[table], self._tails[table]
        if not buffered and not tails:
            return await self._store.read(table, fields)
        wanted = await self.fields(table) if fields is None else fields
        found = await self._store.read(table, [field for field in wanted if field not in buffered])
        found |= {field: bytes(value) for field in wanted if (value := buffered.get(field)) is not None}
        return found | {
            field: b"".join([found.get(field, b""), *tails[field]]) for field in tails if field in wanted
        }

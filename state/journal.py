"""What Kafka does for a cluster, for one process: messages are kept until a checkpoint covers them."""

from state.store import Store

END = "end"


class StoredJournal:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def append(self, stream: str, offset: int, entry: bytes) -> None:
        await self._store.write({f"journal:{stream}": {str(offset): entry, END: b"%d" % (offset + 1)}})

    async def read(self, stream: str) -> tuple[dict[int, bytes], int]:
        entries = await self._store.read(f"journal:{stream}")
        end = int(entries.pop(END, b"0"))
        return {int(offset): entry for offset, entry in entries.items()}, end

    async def trim(self, stream: str, offset: int) -> None:
        table = f"journal:{stream}"
        covered = [field for field in await self._store.fields(table) if field != END and int(field) < offset]
        await self._store.write({table: dict.fromkeys(covered)})

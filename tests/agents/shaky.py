import asyncio

from state.sqlite import SqliteStore
from state.store import StoreUnavailable


class ShakyStore(SqliteStore):
    """Lets other tasks run between calls, as Redis would. It is away once `writes_left` runs out."""

    writes_left = float("inf")

    async def _write(self, changes, guard):
        await asyncio.sleep(0)
        if self.writes_left <= 0:
            raise StoreUnavailable("away")
        self.writes_left -= 1
        await super()._write(changes, guard)

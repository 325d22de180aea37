"""For each board that has caught up, its clock at that moment. What it gets after that is not history."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec import msgpack

from state.store import Conflict, Guard, Store

LIVE_FROM = "live_from"


async def read_live_from(store: Store, boards: Collection[str]) -> dict[str, float]:
    stored = await store.read(LIVE_FROM, boards)
    return {board: msgpack.decode(clock, type=float) for board, clock in stored.items()}


async def write_live_from(store: Store, clocks: Mapping[str, float | None]) -> None:
    if clocks:
        encoded = {board: None if clock is None else msgpack.encode(clock) for board, clock in clocks.items()}
        await store.write({LIVE_FROM: encoded})


async def lower_live_from(store: Store, board: str, stored: float, clock: float) -> None:
    """Does nothing if it has been cleared since it was read."""
    with suppress(Conflict):
        guard = Guard(LIVE_FROM, board, msgpack.encode(stored))
        await store.write({LIVE_FROM: {board: msgpack.encode(clock)}}, guard)


async def clear_live_from(store: Store, boards: Collection[str]) -> None:
    """Call it before sending history. The burst agent notes when each board has caught up again."""
    await write_live_from(store, dict.fromkeys(boards))

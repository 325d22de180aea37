"""What is stored for each board: its working state, its counts by day, and whether its source is fresh."""

from collections.abc import Collection
from datetime import date
from typing import Literal
from urllib.parse import quote

import numpy as np
from msgspec import Struct, msgpack
from numpy.typing import NDArray

from detection.snapshot import COUNT, Snapshot
from state.store import Changes, Store

FRESHNESS = "freshness"
# Its fields name the boards of all workers.
BOARDS = "boards"
# Working state is cut into parts, since Redis limits a value's size and large copies stall the event loop.
PART_BYTES = 4_000_000


class Listed(Struct, gc=False):
    """What an agent knows of a board without loading it."""

    timezone: str
    clock: float = -1.0
    # How far the clock was behind the wall clock when it last moved. Ticks keep that distance.
    behind: float = 0.0
    # The earliest time at which a tick could release something.
    due: float = 0.0
    stored_bytes: int = 0


def board_table(board: str, part: Literal["days", "working"]) -> str:
    return f"board:{quote(board, safe='')}:{part}"


async def board_names(store: Store) -> list[str]:
    return sorted(await store.fields(BOARDS))


async def read_working(store: Store, board: str) -> bytes | None:
    """What `Detector.restore` needs, or None if the board is unknown."""
    parts = await store.read(board_table(board, "working"))
    return b"".join(parts[number] for number in sorted(parts, key=int)) or None


async def read_counts(
    store: Store, board: str, kind: Literal["terms", "users"]
) -> dict[date, NDArray[np.void]]:
    """COUNT rows by day, oldest first. Late posts can give a key several rows: add them up."""
    table = board_table(board, "days")
    days = await store.read(table, [field for field in await store.fields(table) if field.startswith(kind)])
    return {_day_of(field): np.frombuffer(days[field], COUNT) for field in sorted(days)}


async def snapshot_changes(store: Store, snapshot: Snapshot) -> Changes:
    """The writes that bring the stored board up to the snapshot."""
    days, working = board_table(snapshot.board, "days"), board_table(snapshot.board, "working")
    parts: dict[str, memoryview | None] = dict.fromkeys(await store.fields(working))
    for number, start in enumerate(range(0, len(snapshot.working), PART_BYTES)):
        parts[str(number)] = memoryview(snapshot.working)[start : start + PART_BYTES]
    return {days: await _day_changes(store, days, snapshot), working: parts}


async def _day_changes(store: Store, table: str, snapshot: Snapshot) -> dict[str, bytes | None]:
    stored = set(await store.fields(table))
    expired = {field for field in stored if snapshot.erased or _day_of(field) < snapshot.oldest_day}
    fields: dict[str, bytes | None] = dict.fromkeys(expired)
    if snapshot.forgotten_users:
        user_days = [field for field in stored - expired if field.startswith("users")]
        for field, rows in (await store.read(table, user_days)).items():
            counts = np.frombuffer(rows, COUNT)
            forgotten = np.isin(counts["key"], np.array(snapshot.forgotten_users, np.uint64))
            fields[field] = counts[~forgotten].tobytes()
    for day in snapshot.days:
        if day.day >= snapshot.oldest_day:
            field = f"{day.kind}:{day.day}"
            earlier = None
            if day.late:
                earlier = fields[field] if field in fields else await store.get(table, field)
            fields[field] = (earlier or b"") + day.rows
    return fields


async def vouch(store: Store, boards: Collection[str], until: float) -> None:
    """A source says that these boards are up to date. Past `until` they are stale, and get no ticks."""
    await store.write({FRESHNESS: dict.fromkeys(boards, msgpack.encode(until))})


async def stale_boards(store: Store, boards: Collection[str], now: float) -> set[str]:
    """A board that no source has ever vouched for is not stale."""
    vouched = await store.read(FRESHNESS, boards)
    return {board for board, until in vouched.items() if msgpack.decode(until) < now}


def _day_of(field: str) -> date:
    return date.fromisoformat(field.partition(":")[2])

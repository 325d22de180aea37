"""What is stored for each board: its working state, its counts by day, and whether its source is fresh."""

from collections.abc import Collection
from datetime import date
from typing import Literal
from urllib.parse import quote

import numpy as np
from msgspec import msgpack
from numpy.typing import NDArray

from detection.snapshot import COUNT, Snapshot
from state.store import Changes, Store

WORKING = "working"
FRESHNESS = "freshness"
# Its fields name the boards of all workers.
BOARDS = "boards"


def board_table(board: str) -> str:
    return f"board:{quote(board, safe='')}"


async def board_names(store: Store) -> list[str]:
    return sorted(await store.fields(BOARDS))


async def read_working(store: Store, board: str) -> bytes | None:
    """What `Detector.restore` needs, or None if the board is unknown."""
    return await store.get(board_table(board), WORKING)


async def read_counts(
    store: Store, board: str, kind: Literal["terms", "users"]
) -> dict[date, NDArray[np.void]]:
    """COUNT rows by day, oldest first. Late posts can give a key several rows: add them up."""
    table = board_table(board)
    days = await store.read(table, [field for field in await store.fields(table) if field.startswith(kind)])
    return {_day_of(field): np.frombuffer(days[field], COUNT) for field in sorted(days)}


async def snapshot_changes(store: Store, snapshot: Snapshot) -> Changes:
    """The writes that bring the stored board up to the snapshot."""
    table = board_table(snapshot.board)
    stored = set(await store.fields(table)) - {WORKING}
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
    fields[WORKING] = snapshot.working or None
    return {table: fields}


async def vouch(store: Store, boards: Collection[str], until: float) -> None:
    """A source says that these boards are up to date. Past `until` they are stale, and get no ticks."""
    await store.write({FRESHNESS: dict.fromkeys(boards, msgpack.encode(until))})


async def stale_boards(store: Store, boards: Collection[str], now: float) -> set[str]:
    """A board that no source has ever vouched for is not stale."""
    vouched = await store.read(FRESHNESS, boards)
    return {board for board, until in vouched.items() if msgpack.decode(until) < now}


def _day_of(field: str) -> date:
    return date.fromisoformat(field.partition(":")[2])

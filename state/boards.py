"""What is stored for each board: its facts, journal, counts and activity by day, and derived state."""

import logging
from collections.abc import Callable, Collection
from datetime import date, timedelta
from math import inf
from typing import Literal, get_args
from urllib.parse import quote

import numpy as np
from msgspec import Struct, msgpack
from numpy.typing import NDArray

from detection.calendar import Calendar, day_number
from detection.jit.keys import name_key
from detection.storage.facts import Facts
from detection.storage.journal import by_day, scrubbed
from detection.storage.snapshot import COUNT, DayCounts, Snapshot, Stored, counts_without
from state.activity import write_activity
from state.store import Damaged, Store
from state.write_buffer import WriteBuffer

log = logging.getLogger(__name__)

# `working` is format 1's one dump of all but the counts.
Part = Literal["days", "facts", "recent", "posts", "derived", "working", "activity"]

FRESHNESS = "freshness"
# Its fields name the boards of all workers.
BOARDS = "boards"
# Derived state is cut into parts, since Redis limits a value's size and large copies stall the event loop.
PART_BYTES = 4_000_000
# A rebuild reads the latest days of the archive that fit. That is over a million posts.
MAX_ARCHIVE_BYTES = 150_000_000


class BoardListing(Struct, gc=False):
    """What an agent knows of a board without loading it."""

    clock: float = -1.0
    # How far the clock was behind the wall clock when it last moved. Ticks keep that distance.
    behind: float = 0.0
    # The earliest time at which a tick could yield a message.
    due: float = 0.0
    # The size of its derived state and its recent records.
    stored_bytes: int = 0


def board_table(board: str, part: Part) -> str:
    return f"board:{quote(board, safe='')}:{part}"


def listed_table(partition: int) -> str:
    return f"burst:{partition}"


async def read_listed(
    store: Store, boards: Collection[str], home: Callable[[str], int]
) -> dict[str, BoardListing]:
    """As of the last checkpoint, whichever workers own them."""
    stored: dict[str, bytes] = {}
    for partition in set(map(home, boards)):
        stored |= await store.read(listed_table(partition))
    return {board: msgpack.decode(stored[board], type=BoardListing) for board in boards if board in stored}


async def board_names(store: Store) -> list[str]:
    return sorted(await store.fields(BOARDS))


async def read_board(store: Store | WriteBuffer, board: str) -> Stored | None:
    """None if the board is unknown, or still in format 1."""
    if not (facts := await store.read(board_table(board, "facts"))):
        return None
    try:
        derived = await read_parts(store, board, "derived")
    except Damaged as error:
        log.warning("%s, and is made again from the board's posts", error)
        derived = []
    return Stored(facts, await read_parts(store, board, "recent"), b"".join(derived))


async def read_parts(store: Store | WriteBuffer, board: str, part: Part) -> list[bytes]:
    parts = await store.read(board_table(board, part))
    return [parts[number] for number in sorted(parts, key=int)]


async def read_archive(store: Store | WriteBuffer, board: str) -> tuple[dict[str, bytes], float]:
    """Its chunks, and the time after which none is left out."""
    table, chunks, size = board_table(board, "posts"), dict[str, bytes](), 0
    for fields in reversed(by_day(await store.fields(table))):
        if size > MAX_ARCHIVE_BYTES:
            return chunks, Calendar("UTC").start(day_number(_posts_day(fields[0])) + 1)
        found = await store.read(table, fields)
        chunks, size = chunks | found, size + sum(map(len, found.values()))
    return chunks, -inf


async def oldest_taken(store: Store, board: str) -> float:
    return (await _read_facts(store, board)).oldest_taken


async def _read_facts(store: Store, board: str) -> Facts:
    facts = await store.get(board_table(board, "facts"), "board")
    return msgpack.decode(facts, type=Facts) if facts else Facts()


async def has_author(store: Store, board: str, author: str) -> bool:
    """Whether they have posted there within the retention, as of the last checkpoint."""
    facts, days = await _read_facts(store, board), await read_counts(store, board, "users")
    is_aside = any(post.author == author for post in facts.held)
    return is_aside or any(name_key(author) in rows["key"] for rows in days.values())


async def read_counts(
    store: Store, board: str, kind: Literal["terms", "users"]
) -> dict[date, NDArray[np.void]]:
    """COUNT rows by day, oldest first. Late posts can give a key several rows: add them up."""
    table = board_table(board, "days")
    days = await store.read(table, [field for field in await store.fields(table) if field.startswith(kind)])
    return {_day_of(field): np.frombuffer(days[field], COUNT) for field in sorted(days)}


async def write_snapshot(buffer: WriteBuffer, snapshot: Snapshot, with_counts: bool = True) -> None:
    """Without the counts, activity and mentions it can be applied again to a store that already has it."""
    tables = [board_table(snapshot.board, part) for part in get_args(Part)]
    days, facts, recent, posts, derived, working, activity = tables
    if snapshot.erased:
        for table in tables:
            await buffer.clear(table)
    for fields in by_day(await buffer.fields(posts)) if snapshot.forgotten_authors else ():
        for field, chunk in (await buffer.read(posts, fields)).items():
            if kept := scrubbed(chunk, snapshot.forgotten_authors):
                buffer.put(posts, {field: kept})
    if with_counts:
        await _write_counts(buffer, days, snapshot)
        await write_activity(buffer, activity, snapshot)
    buffer.put(facts, snapshot.facts)
    if snapshot.derived is not None:
        for table in derived, recent, working:
            await buffer.clear(table)
        whole, starts = memoryview(snapshot.derived), range(0, len(snapshot.derived), PART_BYTES)
        buffer.put(derived, {str(start // PART_BYTES): whole[start : start + PART_BYTES] for start in starts})
    buffer.put(posts, snapshot.chunks)
    buffer.put(recent, snapshot.recent)
    if snapshot.oldest_day:
        # The archive's days are those of UTC.
        oldest = snapshot.oldest_day - timedelta(1)
        buffer.put(posts, {field: None for field in await buffer.fields(posts) if _posts_day(field) < oldest})


async def _write_counts(buffer: WriteBuffer, table: str, snapshot: Snapshot) -> None:
    if snapshot.oldest_day or snapshot.recounted_from:
        first, end = snapshot.oldest_day or date.min, snapshot.recounted_from or date.max
        buffer.put(
            table, {field: None for field in await buffer.fields(table) if not first <= _day_of(field) < end}
        )
    if snapshot.forgotten_authors:
        fields = [field for field in await buffer.fields(table) if field.startswith("users")]
        for field, rows in (await buffer.read(table, fields)).items():
            buffer.put(table, {field: counts_without(rows, snapshot.forgotten_authors)})
    for day in snapshot.days:
        if isinstance(day, DayCounts):
            await _write_day(buffer, table, day)


async def _write_day(buffer: WriteBuffer, table: str, day: DayCounts) -> None:
    field = f"{day.kind}:{day.day}"
    if day.how == "first":
        buffer.put(table, {field: day.rows})
    elif day.how == "append":
        buffer.append(table, field, day.rows)
    elif rows := (await buffer.read(table, [field])).get(field, b"") + day.rows:
        counts = np.frombuffer(rows, COUNT)
        keys, places = np.unique(counts["key"], return_inverse=True)
        merged = np.empty(len(keys), COUNT)
        merged["key"], merged["count"] = keys, np.bincount(places, counts["count"])
        buffer.put(table, {field: merged.tobytes()})


async def mark_current(store: Store, boards: Collection[str], until: float) -> None:
    """Notes that a source has these boards up to date. Past `until` they are stale, and get no ticks."""
    await store.write({FRESHNESS: dict.fromkeys(boards, msgpack.encode(until))})


async def stale_boards(store: Store, boards: Collection[str], now: float) -> set[str]:
    """A board that no source has ever reported on is not stale."""
    current_until = await store.read(FRESHNESS, boards)
    return {board for board, until in current_until.items() if msgpack.decode(until) < now}


def _day_of(field: str) -> date:
    return date.fromisoformat(field.partition(":")[2])


def _posts_day(field: str) -> date:
    return date.fromisoformat(field.partition(":")[0])

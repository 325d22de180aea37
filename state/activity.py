"""What summaries read of a board: its condensed days, the notes on its open day, and its mentions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta

import numpy as np
from msgspec import json
from numpy.typing import NDArray

from detection.activity.days import Day, condensed, without
from detection.activity.notes import POST
from detection.messages import Mention, utc
from detection.storage.snapshot import DayActivity, Snapshot
from detection.summary.period import days_from
from state.store import Store
from state.write_buffer import WriteBuffer

# The fields are `<part>:<day>` for the parts of a `Day`, `mentions:<day in UTC>` and `notes:<day>:<hour>`.
# Redis copies a whole value to append to it, so each hour's notes lie apart.
NOTES, MENTIONS = "notes", "mentions"

_encode_mentions = json.Encoder().encode_lines
_decode_mentions = json.Decoder(Mention).decode_lines


async def write_activity(buffer: WriteBuffer, table: str, snapshot: Snapshot) -> None:
    if snapshot.forgotten_authors:
        await _forget(buffer, table, snapshot.forgotten_authors)
    added = [day for day in snapshot.days if isinstance(day, DayActivity)]
    # Most checkpoints only add notes, and need not ask what is stored.
    is_tidying = snapshot.oldest_day or snapshot.recounted_from or snapshot.open_day
    fields = set(
        await buffer.fields(table) if is_tidying or any(day.condensed.posts for day in added) else ()
    )
    outdated = {field for field in fields if _is_outdated(field, snapshot)}
    buffer.put(table, dict.fromkeys(outdated))
    fields -= outdated
    for day in added:
        _add(buffer, table, fields, day.day, day.condensed)
        if day.notes:
            fields.add(field := f"{NOTES}:{day.day}:{day.hour}")
            buffer.append(table, field, day.notes)
    if snapshot.open_day:
        await _condense(buffer, table, fields, snapshot.open_day)
    for found in snapshot.mentions:
        buffer.append(table, f"{MENTIONS}:{found.created_at.date()}", _encode_mentions([found]))


def _is_outdated(field: str, snapshot: Snapshot) -> bool:
    first, end = snapshot.oldest_day or date.min, snapshot.recounted_from or date.max
    if field.startswith(MENTIONS):
        # A rebuild does not find them again.
        return day_of(field) + timedelta(1) < first
    return not first <= day_of(field) < end


async def _forget(buffer: WriteBuffer, table: str, authors: Collection[str]) -> None:
    await _condense(buffer, table, set(await buffer.fields(table)), date.max)
    for day in set(map(day_of, await buffer.fields(table))):
        posts, heads, mentions = fields = f"posts:{day}", f"heads:{day}", f"{MENTIONS}:{day}"
        stored = await buffer.read(table, fields)
        kept = without(Day(stored.get(posts, b""), stored.get(heads, b"")), authors)
        others = [
            found for found in _decode_mentions(stored.get(mentions, b"")) if found.author not in authors
        ]
        values = {posts: kept.posts, heads: kept.heads, mentions: _encode_mentions(others)}
        buffer.put(
            table, {field: values[field] or None for field in stored if values[field] != stored[field]}
        )


async def _condense(buffer: WriteBuffer, table: str, fields: set[str], before: date) -> None:
    for day, its in _notes_by_day(fields).items():
        if day < before:
            notes = await buffer.read(table, its)
            buffer.put(table, dict.fromkeys(its))
            _add(buffer, table, fields, day, condensed(b"".join(notes[field] for field in its)))


def _add(buffer: WriteBuffer, table: str, fields: set[str], day: date, added: Day) -> None:
    """Appending costs a read of the store, so a field that is not among `fields` is written whole instead."""
    for part, tail in added._asdict().items():
        if (field := f"{part}:{day}") in fields:
            buffer.append(table, field, tail)
        elif tail:
            buffer.put(table, {field: tail})
            fields.add(field)


async def read_days(
    store: Store, table: str, fields: list[str], wanted: Mapping[date, Collection[str]]
) -> dict[date, Day]:
    """The wanted parts of each day. `fields` are those that the table had a moment ago."""
    while True:
        notes = {day: its for day, its in _notes_by_day(fields).items() if day in wanted}
        of_notes = [field for its in notes.values() for field in its]
        names = {day: [f"{part}:{day}" for part in Day._fields] for day in wanted}
        # The notes come last: if they are all still there, no checkpoint has condensed them meanwhile.
        asked = [
            name
            for day, parts in wanted.items()
            for part, name in zip(Day._fields, names[day], strict=True)
            if part in parts or day in notes
        ]
        stored = await store.read(table, asked + of_notes)
        if all(field in stored for field in of_notes):
            break
        fields = await store.fields(table)
    days = {day: Day(*[stored.get(name, b"") for name in its]) for day, its in names.items()}
    for day, its in notes.items():
        latest = condensed(b"".join(stored[field] for field in its))
        days[day] = Day(*map(bytes.__add__, days[day], latest))
    return days


async def post_times(store: Store, table: str, days: int) -> NDArray[np.int64]:
    """In order, of the last so many days that have posts."""
    fields = await store.fields(table)
    found = await read_days(store, table, fields, dict.fromkeys(days_with_posts(fields)[-days:], ("posts",)))
    return np.sort(np.frombuffer(b"".join(day.posts for day in found.values()), POST)["at"].astype(np.int64))


def days_with_posts(fields: Iterable[str]) -> list[date]:
    return sorted({day_of(field) for field in fields if field.startswith(("posts", NOTES))})


def day_of(field: str) -> date:
    return date.fromisoformat(field.split(":")[1])


def _notes_by_day(fields: Iterable[str]) -> dict[date, list[str]]:
    by_day = defaultdict(list)
    for field in sorted(field for field in fields if field.startswith(NOTES)):
        by_day[day_of(field)].append(field)
    return by_day


async def mentions_between(store: Store, table: str, since: float, until: float) -> list[Mention]:
    days = days_from(utc(since).date(), utc(until).date())
    stored = await store.read(table, [f"{MENTIONS}:{day}" for day in days])
    mentions = _decode_mentions(b"".join(stored.values()))
    return [found for found in mentions if since <= found.created_at.timestamp() < until]

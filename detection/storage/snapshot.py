"""What a board hands to the store at a checkpoint, and what it needs to go on from there."""

from collections.abc import Collection
from datetime import date
from typing import Literal

import numpy as np
from msgspec import Struct

from detection.activity.days import Day
from detection.jit.keys import name_keys
from detection.messages import Mention

# `key` is `detection.text.term_key(word)` for a term, and `detection.jit.keys.name_key(author)` for a user.
COUNT = np.dtype([("key", "<u8"), ("count", "<u4")])
How = Literal["first", "append", "merge"]


def counts_without(rows: bytes, authors: Collection[str]) -> bytes:
    """Packed COUNT rows of users, less those of these authors."""
    counts = np.frombuffer(rows, COUNT)
    return counts[~np.isin(counts["key"], name_keys(authors))].tobytes()


class DayCounts(Struct):
    """Weighted counts of one day, as packed COUNT rows. Readers add up the rows of a key."""

    kind: Literal["terms", "users"]
    day: date
    rows: bytes
    # They are the day's first, or follow the stored ones, or are to be summed with those to save room.
    how: How

    @property
    def size(self) -> int:
        return len(self.rows)


class DayActivity(Struct):
    """More of a day, for summaries: notes that were taken in some hour, or what was condensed from them."""

    day: date
    notes: bytes = b""
    hour: int = 0
    condensed: Day = Day()

    @property
    def size(self) -> int:
        return len(self.notes) + sum(map(len, self.condensed))


class Snapshot(Struct):
    """A board's changes since its previous snapshot. Apply the fields in their order."""

    board: str
    # Delete all that is stored for the board.
    erased: bool = False
    # Take these out of the stored posts, counts of users, activity and mentions.
    forgotten_authors: list[str] = []
    # Delete the counts and activity from this day on.
    recounted_from: date | None = None
    days: list[DayCounts | DayActivity] = []
    # Condense the notes on earlier days.
    open_day: date | None = None
    mentions: list[Mention] = []
    # Delete all that is kept of earlier days.
    oldest_day: date | None = None
    # None deletes a field.
    facts: dict[str, bytes | None] = {}
    # If given, it replaces the stored one, and the stored recent records go: their posts are in `chunks`.
    derived: bytes | None = None
    chunks: dict[str, bytes] = {}
    recent: dict[str, bytes] = {}

    @property
    def size(self) -> int:
        parts = self.derived, *self.facts.values(), *self.chunks.values(), *self.recent.values()
        return sum(len(part or b"") for part in parts) + sum(day.size for day in self.days)


class Stored(Struct):
    """All of a board but its archive, its counts, its activity and its mentions."""

    facts: dict[str, bytes]
    recent: list[bytes]
    # Empty if there is none yet, or it is damaged.
    derived: bytes

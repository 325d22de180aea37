"""Gathers the daily counts and activity that have yet to be stored."""

from datetime import date
from typing import Literal

import numpy as np

from detection.activity.days import condensed, without
from detection.calendar import date_of
from detection.jit.tables import Rows, used
from detection.kernel.ledger import Ledger
from detection.kernel.memory import IS_TERM, IS_USER
from detection.storage.activity import ActivityRecorder
from detection.storage.snapshot import COUNT, DayActivity, DayCounts, How, Snapshot, counts_without

_KINDS: dict[Literal["terms", "users"], int] = {"terms": IS_TERM, "users": IS_USER}
# An open day's stored rows are merged once so many have been appended, or as many as it has keys.
_LEAST_MERGED = 20_000


class Unsaved:
    def __init__(self, board: str, is_day_stored: bool = False) -> None:
        self.snapshot = Snapshot(board)
        self.activity = ActivityRecorder()
        # Each feature's count of the open day, as far as it has been handed on.
        self._counted: Rows = np.zeros(0, np.uint32)
        self._is_day_stored, self._appended = is_day_stored, 0

    def take(self) -> Snapshot:
        self.snapshot.days += self.activity.take()
        snapshot, self.snapshot = self.snapshot, Snapshot(self.snapshot.board)
        return snapshot

    def count_today(self, ledger: Ledger, is_closing: bool = False) -> None:
        """Call it before anything but a post changes the features, and `skip_to` after."""
        features = used(ledger.memory.features)
        today = features["today"].copy()
        added = today.copy()
        added[: len(self._counted)] -= self._counted
        changed = np.flatnonzero(added)
        self._appended += len(changed)
        is_long = self._appended > max(_LEAST_MERGED, int(np.count_nonzero(today)))
        how: How = "first" if not self._is_day_stored else "merge" if is_closing or is_long else "append"
        self._add(date_of(ledger.today), features.take(changed), added[changed], how)
        self._appended *= how == "append"
        self._counted = today
        self._is_day_stored = (self._is_day_stored or len(changed) > 0) and not is_closing

    def skip_to(self, ledger: Ledger) -> None:
        self._counted = used(ledger.memory.features)["today"].copy()

    def count_late(self, day: int, features: Rows, counts: Rows) -> None:
        self._add(date_of(day), features, counts, "append")

    def recount(self, first_day: date, days: list[DayCounts | DayActivity]) -> None:
        """These replace all counts and activity from that day on."""
        self.snapshot.days += self.activity.take()
        self.activity = ActivityRecorder()
        snapshot, self._is_day_stored = self.snapshot, True
        snapshot.recounted_from = min(first_day, snapshot.recounted_from or first_day)
        snapshot.days = [day for day in snapshot.days if day.day < first_day]
        snapshot.days += [day for day in days if day.day >= first_day]

    def forget(self, author: str) -> None:
        self.snapshot.forgotten_authors.append(author)
        self.snapshot.days += self.activity.take()
        for day in self.snapshot.days:
            if isinstance(day, DayActivity):
                whole = condensed(day.notes) if day.notes else day.condensed
                day.notes, day.condensed = b"", without(whole, [author])
            elif day.kind == "users":
                day.rows = counts_without(day.rows, [author])

    def _add(self, day: date, features: Rows, counts: Rows, how: How) -> None:
        rows = np.empty(len(features), COUNT)
        rows["key"], rows["count"] = features["key"], counts
        for name, kind in _KINDS.items():
            its_rows = rows.compress(features["flags"] & kind > 0)
            if len(its_rows) or how == "merge":
                self.snapshot.days.append(DayCounts(name, day, its_rows.tobytes(), how))

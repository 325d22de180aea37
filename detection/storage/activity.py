"""Gathers a board's notes by day until a snapshot takes them."""

from collections import defaultdict
from math import inf

from detection.activity.days import condensed
from detection.activity.notes import write_notes
from detection.calendar import date_of
from detection.kernel.ledger import Ledger
from detection.records import HOUR
from detection.storage.snapshot import DayActivity
from detection.text import SplitPosts


class ActivityRecorder:
    def __init__(self) -> None:
        self.size = 0
        self._notes: defaultdict[int, list[bytes]] = defaultdict(list)
        self._ended: list[DayActivity] = []
        # The day of the latest post, with its start and end.
        self._day, self._span = 0, (inf, inf)
        self._today = self._hour = 0
        # The store has no notes of a later day.
        self._stored_until: int | None = None

    def add(self, batch: SplitPosts, first: int, end: int, ledger: Ledger) -> None:
        """Notes those of the posts that the board has taken."""
        while first < end:
            notes, first = write_notes(batch, first, end, *self._span)
            if len(notes):
                self._notes[self._day].append(notes.tobytes())
                self.size += len(notes)
            if first < end:
                self._day = ledger.calendar.day(float(batch.posts["created_at"][first]))
                at, start = float(batch.posts["created_at"][first]), ledger.calendar.start
                # Where clocks go back over midnight, a time can lie outside its day's span.
                self._span = min(at, start(self._day)), max(at + 1e-3, start(self._day + 1))
        self._today, self._hour = ledger.today, int(ledger.clock // HOUR)
        if self._stored_until is None:
            self._stored_until = self._today
        # At once, or a rebuild would hold the notes of all its days.
        for day in [day for day in self._notes if self._stored_until < day < self._today]:
            whole_day = b"".join(self._notes.pop(day))
            self._ended.append(DayActivity(date_of(day), condensed=condensed(whole_day)))
            self.size -= len(whole_day)

    def take(self) -> list[DayActivity]:
        days = self._ended + [
            DayActivity(date_of(day), b"".join(notes), self._hour) for day, notes in self._notes.items()
        ]
        self._notes.clear()
        self._ended, self.size = [], 0
        if self._stored_until is not None:
            self._stored_until = self._today
        return days

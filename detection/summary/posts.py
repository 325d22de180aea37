"""The posts of a board's days as columns, in order of time."""

from collections.abc import Iterable, Mapping
from datetime import date

import numpy as np

from detection.activity.days import Day, Head, read_head
from detection.activity.notes import POST


class Posts:
    def __init__(self, days: Mapping[date, Day], until: float) -> None:
        self._days = list(days)
        self._ends = np.cumsum([len(day.posts) // POST.itemsize for day in days.values()], dtype=np.intp)
        rows = np.frombuffer(b"".join(day.posts for day in days.values()), POST)
        self._head_ends = np.concatenate([[0], np.cumsum(rows["head"], dtype=np.intp)])
        at = rows["at"].astype(np.int64)
        order = np.argsort(at, kind="stable")
        self._order = order = order[: at[order].searchsorted(until)]
        self.at, self.thread, self.author = at[order], rows["thread"][order], rows["author"][order]
        self.flags, self.report, self.has_head = (
            rows["flags"][order],
            rows["report"][order],
            rows["head"][order] > 0,
        )

    def first_at(self, time: float) -> int:
        """The number of the first post at or after that time."""
        return int(self.at.searchsorted(int(time)))

    def days_of(self, numbers: Iterable[int]) -> set[date]:
        """The days under which these posts are kept."""
        places = self._ends.searchsorted(self._order[list(numbers)], "right")
        return {self._days[place] for place in set(places.tolist())}

    def heads(self, numbers: Iterable[int], days: Mapping[date, Day]) -> dict[int, Head]:
        """Without those that have been erased. `days` must have the heads of `days_of(numbers)`."""
        wanted = list(numbers)
        rows = self._order[wanted]
        places = self._ends.searchsorted(rows, "right")
        day_starts = self._head_ends[np.concatenate([[0], self._ends])[places]]
        starts, ends = self._head_ends[rows] - day_starts, self._head_ends[rows + 1] - day_starts
        found = zip(wanted, places.tolist(), starts.tolist(), ends.tolist(), strict=True)
        heads = {
            number: read_head(days[self._days[place]].heads[start:end]) for number, place, start, end in found
        }
        return {number: head for number, head in heads.items() if head}

"""Gathers what a board's store has yet to hear."""

from typing import Literal

import numpy as np

from detection.calendar import date_of
from detection.counts.daily import todays_counts
from detection.ledger import Ledger
from detection.memory import IS_TERM, IS_USER
from detection.snapshot import COUNT, DayCounts
from detection.tables import Rows, used

_KINDS: dict[Literal["terms", "users"], int] = {"terms": IS_TERM, "users": IS_USER}


class Changes:
    def __init__(self, keep_days: bool) -> None:
        self.erased = False
        self.forgotten_users: list[int] = []
        self.days: list[DayCounts] = []
        self._keep_days = keep_days

    def count_today(self, ledger: Ledger) -> None:
        if self._keep_days:
            for name, kind in _KINDS.items():
                rows = todays_counts(used(ledger.memory.features), kind)
                if len(rows):
                    self.days.append(DayCounts(name, date_of(ledger.today), rows.tobytes()))

    def count_late(self, day: int, features: Rows, counts: Rows) -> None:
        if self._keep_days:
            rows = np.empty(len(features), COUNT)
            rows["key"], rows["count"] = features["key"], counts
            for name, kind in _KINDS.items():
                if len(its_rows := rows[features["flags"] & kind > 0]):
                    self.days.append(DayCounts(name, date_of(day), its_rows.tobytes(), late=True))

    def erase(self) -> None:
        self.erased, self.forgotten_users, self.days = True, [], []

    def forget(self, user: int) -> None:
        self.forgotten_users.append(user)
        for day in self.days:
            rows = np.frombuffer(day.rows, COUNT)
            day.rows = rows[rows["key"] != user].tobytes()

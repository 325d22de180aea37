"""The time that a summary covers, in a board's own time."""

from datetime import date, timedelta
from math import inf
from typing import NamedTuple

from detection.calendar import Calendar, date_of, day_number
from detection.errors import BurstwatchError

# The usual is taken from so many weeks before the period. Threads that were opened in them may still wait.
USUAL_WEEKS = 4
LOOK_BACK_DAYS = 7 * USUAL_WEEKS


class Period(NamedTuple):
    calendar: Calendar
    first_day: date
    last_day: date
    # Unix seconds, within those days or at their edges.
    since: float
    until: float

    @classmethod
    def before(cls, timezone: str, days: int, until: date | None, now: float) -> "Period":
        """So many days before `until` begins. With no `until`: those before today, and today so far.

        It ends now at the latest, or a part of a day would be compared with whole ones.
        """
        calendar = Calendar(timezone)
        since = _start(calendar, (until or date_of(calendar.day(now))) - timedelta(days))
        if since > now:
            raise BurstwatchError(f"the period has not begun: it starts on {date_of(calendar.day(since))}")
        return cls.between(timezone, since, min(_start(calendar, until) if until else inf, int(now) + 1.0))

    @classmethod
    def between(cls, timezone: str, since: float, until: float) -> "Period":
        """Both are whole seconds."""
        calendar = Calendar(timezone)
        return cls(calendar, date_of(calendar.day(since)), date_of(calendar.day(until - 1)), since, until)

    @property
    def days(self) -> list[date]:
        return days_from(self.first_day, self.last_day)

    @property
    def word_days(self) -> list[date]:
        """Words are counted by whole days. A day that two digests share goes to the later one."""
        is_cut = self.since > self.start(self.first_day) and self.until < self.start(
            self.last_day + timedelta(1)
        )
        return (is_cut and self.days[:-1]) or self.days

    @property
    def earlier_days(self) -> list[date]:
        return days_from(self.first_day - timedelta(LOOK_BACK_DAYS), self.first_day - timedelta(1))

    def start(self, day: date) -> float:
        return _start(self.calendar, day)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days) for days in range((last - first).days + 1)]


def _start(calendar: Calendar, day: date) -> float:
    return calendar.start(day_number(day))

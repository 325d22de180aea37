"""A board's days. They are numbered from 1970-01-01, and start at midnight in the board's time zone."""

from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

_EPOCH = date(1970, 1, 1)


def date_of(day: int) -> date:
    return _EPOCH + timedelta(day)


def day_number(day: date) -> int:
    return (day - _EPOCH).days


class Calendar:
    def __init__(self, timezone: str) -> None:
        self._zone = ZoneInfo(timezone)

    def day(self, seconds: float) -> int:
        return day_number(datetime.fromtimestamp(seconds, self._zone).date())

    def start(self, day: int) -> float:
        return _midnight(day, self._zone)


@lru_cache(maxsize=4096)
def _midnight(day: int, zone: ZoneInfo) -> float:
    return datetime.combine(date_of(day), time(), zone).timestamp()

"""Dates as people and spreadsheets write them. Nothing ambiguous is guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from detection.errors import BurstwatchError
from detection.records import DAY
from streams.codec import InvalidRecord, read_time

MAX_DATE_LENGTH = 80

# Spreadsheets count days from here.
_SERIAL_START = datetime(1899, 12, 30)
_SERIAL = re.compile(r"[3-6]\d{4}(?:\.\d+)?")
_NUMBERS_FIRST = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?\d\d")
# dateutil would read the +0100 of JavaScript's "GMT+0100 (Central European Time)" as west of Greenwich.
_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)")
_PAST_THE_HOUR = re.compile(
    r"(?<=\d)(?<![+-]\d\d)(?<!:\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![\d:]|[.,]\d)"
)
_CHINESE = str.maketrans("年月日", "-- ")


class DateStyle(NamedTuple):
    # "day-first", "month-first" or a strptime pattern.
    format: str | None = None
    # Of times that name none. One that the clocks showed twice is taken as the earlier.
    zone: tzinfo = UTC


@lru_cache
def date_style(date_format: str | None, zone: str | None) -> DateStyle:
    """From what a user has set. Raises ValueError."""
    if date_format not in (None, "day-first", "month-first") and "%" not in str(date_format):
        raise ValueError("a date format is day-first, month-first or a pattern such as '%d.%m.%Y %H:%M'")
    if zone in (None, "UTC"):
        return DateStyle(date_format)
    if zone not in available_timezones():
        raise ValueError(f"unknown time zone {zone!r}; use a name such as Europe/Berlin")
    return DateStyle(date_format, ZoneInfo(zone))


def read_date(value: str, style: DateStyle) -> float:
    """Unix seconds. Raises InvalidRecord or, if the date is ambiguous, BurstwatchError."""
    if not value:
        raise InvalidRecord("bad_date", "the date is missing")
    try:
        if style.format and "%" in style.format:
            return _seconds(datetime.strptime(value, style.format), style.zone)
        try:
            return read_time(value, style.zone)
        except InvalidRecord:
            return _seconds(_spelt_out(value, style.format), style.zone)
    except (ValueError, ArithmeticError, re.error):
        remedy = "write ISO 8601 or Unix time, or give a --date-format"
        raise InvalidRecord("bad_date", f"cannot read the date {value[:60]!r}; {remedy}") from None


def read_internet_date(value: str) -> float | None:
    """As mail and feeds write it: RFC 5322 or ISO 8601."""
    with suppress(ValueError, OverflowError):
        value = parsedate_to_datetime(value[:MAX_DATE_LENGTH]).isoformat()
    with suppress(InvalidRecord):
        return read_time(value)
    return None


def _seconds(moment: datetime, zone: tzinfo) -> float:
    return read_time(moment.replace(tzinfo=moment.tzinfo or zone).isoformat())


def _spelt_out(value: str, date_format: str | None) -> datetime:
    if _SERIAL.fullmatch(value):
        return _SERIAL_START + timedelta(seconds=round(float(value) * DAY))
    if len(value) > MAX_DATE_LENGTH or value.replace(",", "").replace(".", "", 1).isdigit():
        raise ValueError(value)
    text = _NOISE.sub("", value).translate(_CHINESE)
    day_first = _day_comes_first(text, date_format)
    # dateutil is slow, so it is asked once for each hour.
    if clock := _PAST_THE_HOUR.search(text):
        on_the_hour = f"{text[: clock.start()]}:00:00{text[clock.end() :]}"
        return _parsed(on_the_hour, day_first) + timedelta(
            minutes=int(clock[1]), seconds=float(clock[2] or 0)
        )
    return _parsed(text, day_first)


@lru_cache(maxsize=50_000)
def _parsed(text: str, day_first: bool) -> datetime:
    from dateutil.parser import parse

    # Missing parts are taken from the default, so two defaults show whether any is missing.
    first, second = (
        parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError(text)
    moment: datetime = first
    return moment


def _day_comes_first(text: str, date_format: str | None) -> bool:
    if not (match := _NUMBERS_FIRST.search(text)):
        return False
    first, separator, second = int(match[1]), match[2], int(match[3])
    if date_format:
        day_first = date_format == "day-first"
        # dateutil would swap the two in silence, and hide that the other dates are misread.
        if (second if day_first else first) > 12:
            raise InvalidRecord("bad_date", f"the date {text!r} is not {date_format}")
        return day_first
    if separator != "." and first != second and max(first, second) <= 12:
        raise BurstwatchError(f"the date {text!r} is ambiguous: give --date-format day-first or month-first")
    return True


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if name and offset is None:
        # CST, IST and BST each name several zones.
        raise ValueError(name)
    return None if offset is None else timezone(timedelta(seconds=offset))

"""Dates as people and spreadsheets write them. Nothing ambiguous is guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from functools import lru_cache

from detection.errors import BurstwatchError
from detection.records import DAY
from streams.codec import InvalidRecord, read_time

MAX_DATE_LENGTH = 80
# Spreadsheets count days from 1899-12-30.
SERIAL_OF_1970 = 25569

_SERIAL = re.compile(r"[3-6]\d{4}(?:\.\d+)?")
_NUMBERS_FIRST = re.compile(r"(?<![\d:./-])(\d\d?)([/.-]) ?(\d\d?)\2 ?\d\d")
# dateutil would read the +0100 of JavaScript's "GMT+0100 (Central European Time)" as west of Greenwich.
_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\(.*\)")
_PAST_THE_HOUR = re.compile(
    r"(?<=\d)(?<![+-]\d\d)(?<!:\d\d):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?![\d:]|[.,]\d)"
)
_CHINESE = str.maketrans("年月日", "-- ")


def read_date(value: str, date_format: str | None) -> float:
    """Unix seconds, UTC by default. Raises InvalidRecord or, if the date is ambiguous, BurstwatchError."""
    if not value:
        raise InvalidRecord("bad_date", "the date is missing")
    try:
        if date_format and "%" in date_format:
            return read_time(datetime.strptime(value, date_format).isoformat())
        try:
            return read_time(value)
        except InvalidRecord:
            if _SERIAL.fullmatch(value):
                return float(round((float(value) - SERIAL_OF_1970) * DAY))
            return read_time(_spelt_out(value, date_format))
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


def _spelt_out(value: str, date_format: str | None) -> float:
    if len(value) > MAX_DATE_LENGTH or value.replace(",", "").replace(".", "", 1).isdigit():
        raise ValueError(value)
    text = _NOISE.sub("", value).translate(_CHINESE)
    day_first = _day_comes_first(text, date_format)
    # dateutil is slow, so it is asked once for each hour.
    if clock := _PAST_THE_HOUR.search(text):
        on_the_hour = f"{text[: clock.start()]}:00:00{text[clock.end() :]}"
        return _parsed(on_the_hour, day_first) + 60 * int(clock[1]) + float(clock[2] or 0)
    return _parsed(text, day_first)


@lru_cache(maxsize=50_000)
def _parsed(text: str, day_first: bool) -> float:
    from dateutil.parser import parse

    # Missing parts are taken from the default, so two defaults show whether any is missing.
    first, second = (
        parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if first != second:
        raise ValueError(text)
    return read_time(first.isoformat())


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


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        # CST, IST and BST each name several zones.
        raise ValueError(name)
    return timezone(timedelta(seconds=offset)) if offset else UTC

"""A topic's posts over time: its outbreak power by day, and an emergency's posts by hour."""

from bisect import bisect_left
from math import inf
from typing import NamedTuple

import numpy as np

from detection.jit.tables import Rows, used
from detection.kernel.ledger import Ledger
from detection.messages import DAYS_BEFORE, Hours, utc
from detection.records import DAY, HOUR
from detection.topics.power import levels, power_of
from detection.topics.tracked import Tracked
from detection.topics.vectors import packed

# A day is quiet if it has at most this share of the power of the topic's best day.
QUIET = 0.05
DORMANT_AFTER_DAYS = 2
_HOURS_BEFORE, _MOST_HOURS = 6, 96


class Extent(NamedTuple):
    """The first and last date of a topic's posts, and the number of their threads and authors."""

    first: float
    last: float
    threads: int
    authors: int


def extent_of(posts: Rows) -> Extent:
    dates = posts["created_at"].tolist()
    threads, authors = (len(set(posts[key].tolist()) - {0}) for key in ("thread", "author"))
    return Extent(min(dates), max(dates), threads, authors)


def measure(ledger: Ledger, topic: Tracked, extent: Extent) -> float:
    """Brings the power of its closed days up to date, and returns today's."""
    calendar, today = ledger.calendar, ledger.today
    first_day = min(calendar.day(extent.first), today)
    if earlier := topic.first_day - first_day:
        topic.first_day, topic.before = first_day, []
        topic.values = [0.0] * earlier + topic.values[max(0, -earlier) :]
    values = topic.values
    changed = calendar.day(min(topic.changed_from, ledger.clock)) - first_day
    for place in range(max(0, min(changed, len(values))), today - first_day + 1):
        day, power = first_day + place, 0.0
        if extent.last >= (since := calendar.start(day)):
            dates, rows = topic.posts["created_at"], topic.posts["serial"] - ledger.first_serial
            its = rows[(dates >= since) & (dates < (calendar.start(day + 1) if day < today else inf))]
            # A day that the log no longer holds whole keeps the power that it had.
            if place < len(values) and its.min(initial=0) < 0:
                continue
            power = round(power_of(ledger.memory, ledger.scratch, its[its >= 0]), 2)
        values[place : place + 1] = [power]
    topic.changed_from = inf
    return values.pop()


def power_before(ledger: Ledger, topic: Tracked, power: float) -> list[float]:
    """It had no posts on those days. They are estimated from its terms' counts, and its power since."""
    found = levels(ledger.memory, ledger.scratch, packed(topic.signature), topic.first_day - DAYS_BEFORE)
    before: list[float] = (
        (found[:DAYS_BEFORE] * power / max(found[DAYS_BEFORE:].sum(), 1e-9)).round(2).tolist()
    )
    return before


def quiet_days(topic: Tracked) -> int:
    bar = QUIET * max(topic.values, default=0.0)
    return next((days for days, power in enumerate(reversed(topic.values)) if power > bar), len(topic.values))


def is_dormant(topic: Tracked) -> bool:
    last = topic.values[-DORMANT_AFTER_DAYS:]
    return len(last) == DORMANT_AFTER_DAYS and max(last) <= QUIET * max(topic.values)


def hours(ledger: Ledger, topic: Tracked, extent: Extent) -> Hours:
    """Around the start of its trouble."""
    dates = topic.posts["created_at"]
    began = max(topic.shown_from, extent.first)
    topic.usual_hours = topic.usual_hours or _usual_hours(ledger, began)
    first = max(0, int(began // HOUR) - _HOURS_BEFORE)
    count = max(1, min(int(ledger.clock // HOUR) + 1 - first, _MOST_HOURS))
    places = (dates // HOUR).astype(np.int64) - first
    posts = np.bincount(places[(places >= 0) & (places < count)], minlength=count)
    usual = [topic.usual_hours[hour % 24] for hour in range(first, first + count) if topic.usual_hours]
    return Hours(utc(first * HOUR), posts.tolist(), usual)


def _usual_hours(ledger: Ledger, until: float) -> list[float]:
    """Over the whole days that the log holds before that time. There may be none."""
    log = used(ledger.memory.posts)
    known_from = max(ledger.state["born_at"], ledger.state["swept_until"])
    if (days := (until - known_from) // DAY) < 1:
        return []
    dates = log["created_at"][bisect_left(log["at"], until - days * DAY) : bisect_left(log["at"], until)]
    counts = np.bincount((dates // HOUR % 24).astype(np.int64), minlength=24)
    usual: list[float] = (counts / days).round(1).tolist()
    return usual

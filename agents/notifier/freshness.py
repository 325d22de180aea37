"""How old an event's news is. Pure.

News is as old as its event, unless it is new to a board that has caught up. Then it dates from its arrival,
so that a board whose posts come late still pages, while loading history does not.
"""

from datetime import datetime
from typing import NamedTuple

from agents.wall_clock import Present
from detection.messages import Event
from detection.records import DAY, HOUR

# A day's posts that come a day late are up to two days old, and the job that sends them takes time too.
MAX_DELAY = 2 * DAY + 6 * HOUR


class Freshness(NamedTuple):
    # When it became news, and how long ago that is.
    since: float
    age: float
    # How long after their dates its posts arrived, if they are no history.
    delay: float = 0.0


def freshness(
    event: Event, present: Present, arrived: float = 0.0, live_from: float | None = None
) -> Freshness:
    """`arrived` is when the record behind the event arrived, and `live_from` when its board caught up."""
    # A tick can also give an event a new time, although all its posts are history. So a post must be new too.
    newest = max([event.started_at, *(post.created_at for post in event.evidence)])
    has_new_post = live_from is not None and newest.timestamp() > live_from
    return freshness_at(event.at, present, arrived, live_from if has_new_post else None)


def freshness_at(moment: datetime, present: Present, arrived: float, live_from: float | None) -> Freshness:
    at = moment.timestamp()
    now = present.seen_from(at)
    is_new = live_from is not None and at > live_from and now - at <= MAX_DELAY
    since = max(at, min(arrived, now)) if is_new else at
    return Freshness(since, now - since, since - at)

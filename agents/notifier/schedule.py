"""When digests are due, and which time each covers. Pure."""

from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from agents.notifier.freshness import MAX_DELAY
from agents.notifier.settings import WEEKDAYS, NotifySettings
from detection.records import DAY, HOUR
from state.boards import BoardListing

# After a longer stop, a digest leaves out the earliest days.
LONGEST = 28 * DAY
# A board whose posts take longer than this to arrive is late.
ON_TIME = HOUR


class Covered(Struct):
    """How far a destination's digests have got. It is stored, so a new field needs a default."""

    until: float
    # The same for the boards that were late.
    late: dict[str, float] = {}
    # The mentions of the last hour that it has told; those that arrived too late go into the next digest.
    # None before the first digest.
    mention_ids: list[str] | None = None


class Span(NamedTuple):
    since: float
    until: float


def last_due(settings: NotifySettings, timezone: str, now: float) -> float:
    """The latest time for a digest that is not after `now`. There must be some `digest_at`."""
    zone = ZoneInfo(timezone)
    today = datetime.fromtimestamp(now, zone).date()
    times = (
        datetime.combine(day, time.fromisoformat(clock), zone).timestamp()
        for day in (today - timedelta(days) for days in range(8))
        if WEEKDAYS[day.weekday()] in settings.digest_on
        for clock in settings.digest_at
    )
    return max(at for at in times if at <= now)


def span_of(board: str, listed: BoardListing, covered: Covered, due: float) -> tuple[Span, float]:
    """What a digest covers of a board, and where the next one goes on.

    A late board is covered up to its own clock. Otherwise it would seem silent in every digest.
    """
    since = max(covered.late.get(board, covered.until), due - LONGEST)
    if not ON_TIME < listed.behind <= MAX_DELAY:
        return Span(since, due), due
    until = min(int(listed.clock) + 1.0, due)
    if covered.mention_ids is None:
        since -= due - until
    return (Span(since, until), until) if until > since else (Span(since, due), since)

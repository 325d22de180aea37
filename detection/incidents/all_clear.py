"""When an incident will be over, if no more of it comes. Pure.

Silence tells nothing while a board sleeps, so it is measured in board time: an hour counts for as much
as the board usually posts in it, and a day is still a day.
"""

from collections.abc import Sequence
from math import inf
from typing import Literal, NamedTuple

import numpy as np

from detection.arrays import Floats
from detection.records import DAY, HOUR
from detection.tuning import Life

_HOURS = np.arange(25) * HOUR
# The usual hours come from a few days, so each is pooled with its neighbours and with so many imagined posts.
_IMAGINED_POSTS = 0.5


class PostTimes(NamedTuple):
    """When each person last reported the trouble, and last said that it is fixed. Both are in order."""

    reports: Floats
    fixes: Floats


class AllClear(NamedTuple):
    at: float
    cause: Literal["fixed", "quiet"]


class BoardTime:
    def __init__(self, usual_hours: Sequence[float]) -> None:
        """The board's usual posts in each hour of the day in UTC. Without them all hours are alike."""
        usual = usual_hours or [0.0] * 24
        pooled = [usual[hour - 1] + usual[hour] + usual[hour - 23] + _IMAGINED_POSTS for hour in range(24)]
        passed = np.cumsum([0.0, *pooled])
        self._passed = passed * (DAY / passed[-1])

    def of(self, times: Floats) -> Floats:
        days, seconds = np.divmod(times, DAY)
        return days * DAY + np.interp(seconds, _HOURS, self._passed)  # type: ignore[no-any-return]

    def after(self, time: float, wait: float) -> float:
        """In whole seconds."""
        days, seconds = divmod(float(np.interp(time % DAY, _HOURS, self._passed)) + wait, DAY)
        return float(round((time // DAY + days) * DAY + float(np.interp(seconds, self._passed, _HOURS))))


def peaks_of(reports: Floats, time: BoardTime, life: Life) -> list[int]:
    """The most reports that each window holds."""
    times = time.of(reports)
    earlier = times.searchsorted(times - np.array(life.windows)[:, None], "right")
    return (np.arange(1, len(times) + 1) - earlier).max(axis=1, initial=0).tolist()  # type: ignore[no-any-return]


def all_clear(
    post_times: PostTimes, peaks: Sequence[int], since: float, time: BoardTime, life: Life
) -> AllClear:
    """`since` is when it opened, before which no wait begins."""
    reports, quiet = post_times.reports, inf
    for window, peak in zip(life.windows, peaks, strict=True):
        if peak >= life.least_peak or window == life.windows[-1]:
            stragglers = int(life.stragglers * peak)
            last = float(reports[-1 - stragglers]) if stragglers < len(reports) else since
            quiet = min(quiet, time.after(max(last, since), window))
    fixes = post_times.fixes[(post_times.fixes >= since) & (post_times.fixes > reports.max(initial=-inf))]
    needed = min(1 + peaks[-1] // life.reports_for_a_fix, life.most_fixes)
    fixed = float(fixes[needed - 1]) + life.grace if len(fixes) >= needed else inf
    return min(AllClear(fixed, "fixed"), AllClear(quiet, "quiet"))

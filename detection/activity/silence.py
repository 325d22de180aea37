"""When a busy board's silence is news. `python -m scripts.silences` tries the rule on real boards."""

from math import inf
from statistics import median_high

import numpy as np
from numpy.typing import NDArray

from detection.records import DAY, HOUR

WEEK = 7 * DAY
KNOWN_WEEKS = 4
# A silence must be so many times the longest gap of those weeks, which spares bursty boards,
TIMES_LONGEST_GAP = 2.0
# and last for hours that usually bring so many posts, which spares nights and weekends.
MISSED_POSTS = 20
SHORTEST = HOUR
# A board that would need longer is not busy.
LONGEST = 3 * DAY


def silent_from(
    times: NDArray[np.int64], times_longest_gap: float = TIMES_LONGEST_GAP, missed_posts: int = MISSED_POSTS
) -> float:
    """When it is news if no post follows these, which are in order. Never, for a slow or a new board."""
    last = int(times[-1])
    weeks = min(int((last - times[0]) // WEEK), KNOWN_WEEKS)
    if not weeks:
        return inf
    starts = [last - week * WEEK for week in range(1, weeks + 1)]
    ends = times.searchsorted(np.array(starts, np.int64), "right") + missed_posts - 1
    waits = [times[end] - start if end < len(times) else inf for start, end in zip(starts, ends, strict=True)]
    longest_gap = np.diff(times[times.searchsorted(int(last - KNOWN_WEEKS * WEEK)) :]).max(initial=0)
    # The wait after which most of those weeks had had their posts.
    usual_wait = median_high(waits)
    wait = float(max(usual_wait, times_longest_gap * longest_gap, SHORTEST))
    return last + wait if wait <= LONGEST else inf

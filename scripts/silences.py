"""How often real boards would be called silent, and how long a dead one would take to be noticed.

python -m scripts.silences FILE...
"""

import sys
from collections import defaultdict
from itertools import product
from math import inf

import numpy as np
from numpy.typing import NDArray

from detection.activity.silence import KNOWN_WEEKS, SHORTEST, WEEK, silent_from
from detection.records import DAY, HOUR, Post
from streams.files import ReadOptions, read_batches

# The moments at which each board is imagined to die.
DEATHS = 60


def read_times(files: list[str]) -> list[NDArray[np.int64]]:
    boards = defaultdict(list)
    for name in files:
        for batch in read_batches([name], ReadOptions()):
            for post in batch.records:
                if isinstance(post, Post):
                    boards[name, post.board].append(int(post.created_at))
    return [np.sort(times) for times in boards.values()]


def measure(boards: list[NDArray[np.int64]], times_longest_gap: float, missed_posts: int) -> str:
    alarms, years, hours = 0, 0.0, []
    for times in boards:
        first = int(times.searchsorted(times[0] + KNOWN_WEEKS * WEEK))
        if first >= len(times):
            continue

        def wait(place: int, times: NDArray[np.int64] = times) -> float:
            return silent_from(times[: place + 1], times_longest_gap, missed_posts) - int(times[place])

        gaps = np.diff(times)
        alarms += sum(
            wait(place) < gaps[place] for place in np.flatnonzero(gaps > SHORTEST) if place >= first
        )
        usual = sorted(map(wait, np.linspace(first, len(times) - 1, DEATHS).astype(int)))[DEATHS // 2]
        if usual < inf:
            years += (times[-1] - times[first]) / DAY / 365
            hours.append(usual / HOUR)
    return (
        f"{alarms} alarms in {years:.0f} years of {len(hours)} busy boards; "
        f"noticed after {min(hours):.0f} to {max(hours):.0f} hours, {np.median(hours):.0f} at the median"
    )


if __name__ == "__main__":
    boards = read_times(sys.argv[1:])
    for factor, posts in product((0, 1, 2), (1, 20)):
        print(f"{factor} times the longest gap, {posts:2} missed posts: {measure(boards, factor, posts)}")

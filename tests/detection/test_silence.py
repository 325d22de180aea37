from math import inf

import numpy as np
import pytest

from detection.activity.silence import WEEK, silent_from
from detection.records import DAY, HOUR

MONDAY = 4 * DAY + 2800 * WEEK


def steady(gap, days=35):
    return np.arange(MONDAY - days * DAY, MONDAY + 1, gap).astype(np.int64)


@pytest.mark.parametrize(
    ("times", "hours"),
    [
        (steady(10), 1),
        (steady(HOUR / 4), 5),
        (np.setdiff1d(steady(60), np.arange(MONDAY - 9 * DAY + 1, MONDAY - 9 * DAY + 4 * HOUR)), 8),
        (steady(6 * HOUR), inf),
        (steady(10, days=6), inf),
        (steady(10, days=0), inf),
    ],
    ids=["flood", "20 posts missed", "twice the longest gap", "slow", "new", "one post"],
)
def test_the_hours_until_silence_is_news(times, hours):
    assert silent_from(times.astype(np.int64)) == MONDAY + hours * HOUR


@pytest.mark.parametrize("seed", range(3))
def test_an_offices_nights_and_weekends_are_no_news(seed):
    times = np.sort(np.random.default_rng(seed).integers(MONDAY, MONDAY + 8 * WEEK, 20_000))
    times = times[((times - MONDAY) % WEEK < 5 * DAY) & (times % DAY > 8 * HOUR) & (times % DAY < 18 * HOUR)]
    for place in np.flatnonzero(np.diff(times) > HOUR):
        assert silent_from(times[: place + 1]) > times[place + 1]

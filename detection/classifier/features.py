"""What a model sees of a series. Every feature is finite for any series of one day or more.

A feature takes the daily outbreak power of an event and of the days before it, which may be none.
"""

from collections.abc import Callable, Iterable, Sequence
from math import dist, log1p, sqrt
from statistics import median

from detection.messages import DAYS_BEFORE

Days = Sequence[float]
Feature = Callable[[Days, Days], float]

OUTLIER_SCORE = 5
EARLY_DAYS = 3
# A day is active above this share of the peak. Unlike a count, outbreak power is seldom exactly 0.
ACTIVE_SHARE = 0.05
# A standard deviation under this share of the mean is rounding error.
FLAT = 1e-9
HIGHEST_RANK = 0.999


def average(values: Days) -> float:
    """Definition 6."""
    return sum(values) / len(values) if values else 0.0


def fluctuation(values: Days) -> float:
    """Definition 7: the sample standard deviation over the mean; 0 for a flat series."""
    mean = average(values)
    if len(values) < 2 or not mean:
        return 0.0
    spread = dist(values, [mean] * len(values)) / mean / sqrt(len(values) - 1)
    return spread if spread > FLAT else 0.0


def skewness(values: Days) -> float:
    """Definition 8; 0 for a flat series."""
    return _moment(values, 3)


def kurtosis(values: Days) -> float:
    """Definition 9; 0 for a flat series."""
    return _moment(values, 4)


def outliers(values: Days) -> float:
    """Definition 10: the number of days with T > 5.

    T divides by the median deviation, which is 0 once most days are alike. The mean deviation then stands in.
    """
    middle = median(values)
    deviations = [abs(value - middle) for value in values]
    limit = OUTLIER_SCORE * (median(deviations) or average(deviations))
    return float(sum(deviation > limit for deviation in deviations))


def active_days(days: Days, peak: float) -> list[bool]:
    floor = ACTIVE_SHARE * peak
    return [power > floor for power in days]


def _moment(values: Days, order: int) -> float:
    mean, spread = average(values), fluctuation(values)
    if not spread:
        return 0.0
    return sum(((value / mean - 1) / spread) ** order for value in values) / (len(values) - 1)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _level_before(values: Days, before: Days) -> float:
    """0 for an event that came from nowhere, 0.71 for one that is no louder than it was before."""
    level = average(before)
    return sqrt(_share(level, level + average(values)))


PAPER_FEATURES: dict[str, Feature] = {
    "average": lambda values, _: average(values),
    "fluctuation": lambda values, _: fluctuation(values),
    "skewness": lambda values, _: skewness(values),
    "kurtosis": lambda values, _: kurtosis(values),
    "outliers": lambda values, _: outliers(values),
}
FEATURES: dict[str, Feature] = PAPER_FEATURES | {
    "log_average": lambda values, _: log1p(average(values)),
    "log_kurtosis": lambda values, _: log1p(kurtosis(values)),
    "log_peak": lambda values, _: log1p(max(values)),
    "log_first_day": lambda values, _: log1p(values[0]),
    "log_first_run": lambda values, _: log1p([*active_days(values, max(values)), False].index(False)),
    "log_active_days": lambda values, _: log1p(sum(active_days(values, max(values)))),
    "log_days_at_peak": lambda values, _: log1p(_share(sum(values), max(values))),
    "active_share": lambda values, _: average(active_days(values, max(values))),
    "active_before": lambda values, before: sqrt(average(active_days(before, max(values)))),
    "early_share": lambda values, _: _share(sum(values[:EARLY_DAYS]), sum(values)),
    "last_day_share": lambda values, _: _share(values[-1], max(values)),
    "standing": _level_before,
    "standing_last_week": lambda values, before: _level_before(values, before[-DAYS_BEFORE:]),
}
# The others do not change when a series is multiplied by a number.
SIZE_FEATURES = {"average", "log_average", "log_peak", "log_first_day"}
# The one feature that is not of the series, but of a topic's words.
ALARM = "alarm"


def measure(
    features: Iterable[str], values: Days, before: Days, alarm_rank: float | None = None
) -> list[float]:
    # On this scale ordinary posts have a mean of 1.
    alarm = 1.0 if alarm_rank is None else -log1p(-min(alarm_rank, HIGHEST_RANK))
    return [alarm if name == ALARM else FEATURES[name](values, before) for name in features]

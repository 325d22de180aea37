"""How many posts are usual for a period."""

from datetime import date, timedelta
from statistics import median

import numpy as np
from numpy.typing import NDArray

from detection.summary.period import USUAL_WEEKS, Period


class Usual:
    """Counts the same weekdays and hours in each of the weeks before, and takes the median.

    So neither a weekend nor an outage sets the standard. In a board's first week all days count alike.
    """

    def __init__(self, period: Period, first_whole_day: date) -> None:
        days, known = period.days, [day for day in period.earlier_days if day >= first_whole_day]
        weeks = [
            known[len(known) - 7 * (week + 1) :][:7] for week in range(min(len(known) // 7, USUAL_WEEKS))
        ]
        stand_ins = [[week[place % 7] for place in range(len(days))] for week in weeks]
        stand_ins = stand_ins or [[day] * len(days) for day in known]
        starts = {day: period.start(day) for day in (*known, period.first_day)}
        spans = np.array(
            [[(starts[day], starts[day + timedelta(1)]) for day in some] for some in stand_ins], np.int64
        )
        if len(spans) and period.until < period.start(period.last_day + timedelta(1)):
            spans[:, -1, 1] = spans[:, -1, 0] + int(period.until - period.start(period.last_day))
        if len(spans):
            spans[:, 0, 0] += int(period.since - starts[period.first_day])
        self._spans = spans

    def count(self, times: NDArray[np.int64]) -> float | None:
        """None if no whole day before the period is known."""
        if not len(self._spans):
            return None
        return float(median(np.diff(times.searchsorted(self._spans)).sum(axis=(1, 2)).tolist()))

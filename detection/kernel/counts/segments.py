"""Chen's frequency segments: runs of days between zeros, each with its Sum and Dev (sections 2.2 and 3.1)."""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Matrix
from detection.jit.compiled import compiled
from detection.jit.tables import NONE
from detection.kernel.memory import Memory


class Trajectories(NamedTuple):
    """One row for each feature and one column for each closed day of the span, the oldest first."""

    features: NDArray[np.int64]
    counts: Matrix
    # Each segment's Sum and Dev, spread over its days. Both are 0 on a day without a count.
    sums: Matrix
    devs: Matrix


def score(segment_sum: float, dev: float, alpha: float) -> float:
    return alpha * log(segment_sum) + dev


@compiled
def sums_and_devs(counts: Matrix) -> tuple[Matrix, Matrix]:
    """For (2 1 2 3 0 2 6 5 4 7 3), the Sums are 8 and 27, and the Devs -0.707 and 0.707."""
    sums, devs = np.zeros(counts.shape), np.zeros(counts.shape)
    days = counts.shape[1]
    for row in range(len(counts)):
        segments, total, squares, running = 0, 0.0, 0.0, 0.0
        for day in range(days):
            running = running + counts[row, day] if counts[row, day] else 0.0
            if running and (day + 1 == days or not counts[row, day + 1]):
                segments, total, squares = segments + 1, total + running, squares + running**2
                start = day
                while start >= 0 and counts[row, start]:
                    sums[row, start] = running
                    start -= 1
        spread = segments * squares - total**2
        # One segment, or equal ones, would give 0/0.
        if segments > 1 and spread > 0:
            sigma = sqrt(spread / (segments * (segments - 1)))
            for day in range(days):
                if sums[row, day]:
                    devs[row, day] = max(-1.0, min(1.0, (sums[row, day] - total / segments) / sigma))
    return sums, devs


@compiled
def trajectories(memory: Memory, kind: int, span: int, above: float) -> Trajectories:
    """The terms or users whose total over the span is `above` a bar. No other has such a segment."""
    tallies = memory.tallies.rows[: memory.tallies.size[0]]
    first_day = memory.state[0].today - span
    totals = np.zeros(memory.features.size[0], np.int64)
    for tally in tallies:
        totals[tally.feature] += tally.count * (tally.day >= first_day)
    features, size = np.empty(len(totals), np.int64), 0
    # From here on, `totals` holds each feature's row in the result.
    for feature in range(len(totals)):
        if totals[feature] > above and memory.features.rows[feature].flags & kind:
            features[size], totals[feature] = feature, size
            size += 1
        else:
            totals[feature] = NONE
    counts = np.zeros((size, span))
    for tally in tallies:
        if totals[tally.feature] != NONE and tally.day >= first_day:
            counts[totals[tally.feature], tally.day - first_day] += tally.count
    sums, devs = sums_and_devs(counts)
    return Trajectories(features[:size], counts, sums, devs)

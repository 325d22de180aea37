"""The bursty terms and the core users of the span, in order of score (section 3.1)."""

from typing import NamedTuple

import numpy as np

from detection.arrays import Integers, Matrix
from detection.jit.tables import NONE
from detection.kernel.counts.segments import Trajectories, score, trajectories
from detection.kernel.memory import IS_TERM, Memory
from detection.paper.grouping import Places, places_of
from detection.settings import PaperSettings

# Grouping takes time in the square of this. The paper's busy board had 2,591 bursty terms.
MAX_BURSTY = 10_000


class Bursty(NamedTuple):
    """One row for each feature, the highest score first, and one column for each closed day of the span."""

    features: Integers
    scores: Matrix
    sums: Matrix
    devs: Matrix

    def places(self, memory: Memory, features: Integers, rows: Integers) -> Places:
        """From the pairs of any feature and a place of it."""
        rank_of = np.full(memory.features.size[0], NONE)
        rank_of[self.features] = np.arange(len(self.features))
        ranks = rank_of[features]
        is_bursty = ranks != NONE
        return places_of(ranks[is_bursty], rows[is_bursty], len(self.features))


def thresholds(paper: PaperSettings, kind: int) -> tuple[float, float]:
    """The Sum and the Dev that a segment of a term, or of a user, must exceed."""
    return (paper.term_sum, paper.term_dev) if kind == IS_TERM else (paper.user_sum, paper.user_dev)


def bursty_features(memory: Memory, kind: int, paper: PaperSettings) -> Bursty:
    """Of the days that a running board remembers."""
    found = trajectories(memory, kind, paper.span_days, float(thresholds(paper, kind)[0]))
    return rank_bursty(found, kind, paper, MAX_BURSTY)


def rank_bursty(found: Trajectories, kind: int, paper: PaperSettings, most: int | None = None) -> Bursty:
    least_sum, least_dev = thresholds(paper, kind)
    # Dev rises with Sum, so the largest segment is the best, and bursty if any is.
    largest = np.arange(len(found.sums)), found.sums.argmax(axis=1)
    segments = enumerate(zip(found.sums[largest].tolist(), found.devs[largest].tolist(), strict=True))
    scores = {
        row: score(total, dev, paper.alpha)
        for row, (total, dev) in segments
        if total > least_sum and dev > least_dev
    }
    rows = sorted(scores, key=scores.__getitem__, reverse=True)[:most]
    ranked = np.array(rows, np.int64)
    return Bursty(
        found.features[ranked],
        np.array([scores[row] for row in rows]),
        found.sums[ranked],
        found.devs[ranked],
    )

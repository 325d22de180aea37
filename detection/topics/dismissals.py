"""What a dismissal teaches: on that board, a similar candidate needs more evidence to page."""

from math import log

import numpy as np
from numpy.typing import NDArray

from detection.incidents.progress import Dismissal
from detection.kernel.search.likeness import UNIT
from detection.topics.tracked import Tracked
from detection.topics.vectors import Vector, similarity
from detection.tuning import Life

MAX_DISMISSALS = 50


def dismissal_of(topic: Tracked, at: float, life: Life) -> Dismissal:
    """Its handicap is large enough that the same evidence again falls well short of a page."""
    reached = topic.cue / max(1 - topic.cue, 1e-9)
    return Dismissal(topic.id, at, topic.centre, topic.meaning, log(reached * life.dismissal_odds))


def handicap(dismissals: list[Dismissal], centre: Vector, meaning: NDArray[np.float64], life: Life) -> float:
    """How much is taken off the log-odds of an emergency with these terms and this meaning."""
    alike = (
        its.handicap
        for its in dismissals
        if its.meaning
        and similarity(centre, its.centre) >= life.dismissed_terms
        and meaning @ np.frombuffer(its.meaning, np.int8) / UNIT >= life.dismissed_meaning
    )
    return min(sum(alike), log(life.most_dismissal_odds))

"""A candidate as Python sees it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.kernel.judge import Odds
from detection.kernel.memory import Scratch
from detection.kernel.search.triggers import TRIGGERS

_FEATURES = [trigger.features for trigger in TRIGGERS]


class Candidate(NamedTuple):
    # Its place among the triggers.
    trigger: int
    # Rows of the log, one for each voice, the most telling first.
    posts: Integers
    features: NDArray[np.float64]
    odds: Odds

    @property
    def trigger_name(self) -> str:
        return TRIGGERS[self.trigger].name

    def feature(self, name: str) -> float:
        return float(self.features[_FEATURES[self.trigger].index(name)])

    @property
    def why(self) -> str:
        return TRIGGERS[self.trigger].why(
            dict(zip(_FEATURES[self.trigger], self.features.tolist(), strict=True))
        )


def take_candidates(scratch: Scratch) -> list[Candidate]:
    rows, count = scratch.candidates.rows, scratch.candidates.size.item()
    scratch.candidates.size[0] = 0
    return [
        Candidate(trigger, posts[:size].copy(), features[:feature_count].copy(), Odds(*odds))
        for trigger, size, posts, feature_count, features, *odds in rows[:count].tolist()
    ]

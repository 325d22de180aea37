"""The bars of the live method, which a board's `sensitivity` moves."""

from math import log
from typing import NamedTuple


class Tuning(NamedTuple):
    story_bar: float
    crowd_bar: float
    # Added to the log-odds of every cue.
    cue_shift: float


def tuning(sensitivity: float) -> Tuning:
    """Twice the sensitivity halves the bar of a story and doubles the odds of trouble."""
    return Tuning(3.5 / sensitivity, 10 / sensitivity**0.25, log(sensitivity))

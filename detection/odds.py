"""From a chance to its log-odds, and back."""

from math import log, tanh

import numpy as np

from detection.arrays import Floats


def logit(chance: float) -> float:
    return log(chance / (1 - chance))


def logistic(log_odds: float) -> float:
    # This form cannot overflow.
    return (1 + tanh(log_odds / 2)) / 2


def logistics(log_odds: Floats) -> Floats:
    """Of a whole array. For one number numpy is slower, and its last digit depends on the processor."""
    chances: Floats = (1 + np.tanh(log_odds / 2)) / 2
    return chances

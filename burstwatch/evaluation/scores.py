"""Precision, recall and F1."""

from statistics import harmonic_mean
from typing import NamedTuple


class Scores(NamedTuple):
    precision: float
    recall: float
    f1: float


def scores(precision: float, recall: float) -> Scores:
    return Scores(precision, recall, float(harmonic_mean([precision, recall])))


def share(part: int, whole: int) -> float:
    """A share of nothing is 0."""
    return part / max(whole, 1)

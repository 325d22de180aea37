"""Precision, recall and F1."""

from typing import NamedTuple


class Scores(NamedTuple):
    precision: float
    recall: float
    f1: float


def scores(right: int, claimed: int, wanted: int) -> Scores:
    """Of `claimed` answers, `right` ones were among the `wanted`. A share of nothing is 0."""
    return Scores(right / max(claimed, 1), right / max(wanted, 1), 2 * right / max(claimed + wanted, 1))

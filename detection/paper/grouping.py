"""Groups features that burst on the same days and in the same places (sections 3.2 and 3.3, Figure 1).

A term's places are the posts that hold it. Two users never share a post, so theirs are threads.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from detection.arrays import Integers, Matrix
from detection.jit.compiled import compiled, inner
from detection.jit.tables import NONE


class Places(NamedTuple):
    """The distinct places of feature i, M_i in the paper, are `rows[starts[i] : starts[i + 1]]`."""

    starts: Integers
    rows: Integers


def places_of(ranks: Integers, rows: Integers, feature_count: int) -> Places:
    """From pairs of a feature and a place, in any order and perhaps repeated."""
    pairs = np.sort(ranks << 32 | rows)
    pairs = pairs[np.diff(pairs, prepend=NONE) != 0]
    return Places(np.searchsorted(pairs >> 32, np.arange(feature_count + 1)), pairs & 0xFFFFFFFF)


def group(devs: Matrix, places: Places, max_cost: float, days: Integers | None = None) -> Integers:
    """For features in descending order of score, the first member of each one's group.

    A column of `devs` may stand for several equal `days`.
    """
    patterns = devs - np.average(devs, axis=1, weights=days, keepdims=True)
    if days is not None:
        patterns *= np.sqrt(days)
    patterns /= np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-9)
    marks = np.full(places.rows.max(initial=0) + 1, NONE)
    return _grow_groups(patterns, places, marks, max_cost)


@inner
def correlation(patterns: Matrix, first: int, second: int) -> float:
    """L, from Dev vectors that are centred and of unit length."""
    product = 0.0
    for day in range(patterns.shape[1]):
        product += patterns[first, day] * patterns[second, day]
    # Equal correlations must tie, so that the score decides between them and rounding error does not.
    return float(np.rint(product * 1e9) / 1e9)


@inner
def overlap(places: Places, marks: Integers, first: int, second: int) -> float:
    """p, once the places of the first feature are marked with its number."""
    starts, shared = places.starts, 0
    for at in range(starts[second], starts[second + 1]):
        shared += marks[places.rows[at]] == first
    return float(shared / max(1, min(starts[first + 1] - starts[first], starts[second + 1] - starts[second])))


@inner
def cost(least_correlation: float, least_overlap: float) -> float:
    """C. The formula would make a group of opposites the cheapest of all."""
    return 1 / (least_correlation * least_overlap) if least_correlation > 0 and least_overlap > 0 else inf


@compiled
def _grow_groups(patterns: Matrix, places: Places, marks: Integers, max_cost: float) -> Integers:
    """Figure 1. A cost only rises as a group grows, so a candidate that is once too dear is dropped."""
    count = len(patterns)
    seed_of, candidates = np.empty(count, np.int64), np.empty(count, np.int64)
    # L and p of the group, were the candidate to join it.
    correlations, overlaps = np.empty(count), np.empty(count)
    seed_of[:] = NONE
    for seed in range(count):
        if seed_of[seed] != NONE:
            continue
        left = 0
        for feature in range(seed, count):
            candidates[left], correlations[feature], overlaps[feature] = feature, 1.0, 1.0
            left += 1
        newest = seed
        while newest != NONE:
            seed_of[newest] = seed
            for at in range(places.starts[newest], places.starts[newest + 1]):
                marks[places.rows[at]] = newest
            cheapest, least_cost, tried, left = NONE, max_cost, left, 0
            for other in candidates[:tried]:
                if seed_of[other] != NONE:
                    continue
                alike = min(correlations[other], correlations[newest], correlation(patterns, newest, other))
                if cost(alike, 1.0) >= max_cost:
                    continue
                shared = min(overlaps[other], overlaps[newest], overlap(places, marks, newest, other))
                if cost(alike, shared) < max_cost:
                    candidates[left], correlations[other], overlaps[other] = other, alike, shared
                    left += 1
                if cost(alike, shared) < least_cost:
                    cheapest, least_cost = other, cost(alike, shared)
            newest = cheapest
    return seed_of

"""The terms of a topic's members as vectors, and the way between Python's vectors and compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled, inner
from detection.jit.tables import NONE, Sums, Table, add, clear, find, rank
from detection.kernel.memory import OPENS, Memory, Scratch
from detection.kernel.search.heads import add_head
from detection.kernel.search.signatures import add_signature, norm

# Weights of terms by their keys, the heaviest first, at unit length.
Vector = dict[int, float]

CENTRE_TERMS = 30


class Packed(NamedTuple):
    keys: NDArray[np.uint64]
    weights: NDArray[np.float64]


def similarity(one: Vector, other: Vector) -> float:
    # Most pairs share no term, and this tells so twice as quickly as the sum.
    if one.keys().isdisjoint(other.keys()):
        return 0.0
    return sum(weight * other[key] for key, weight in one.items() if key in other)


def packed(vector: Vector) -> Packed:
    return Packed(
        np.fromiter(vector, np.uint64, len(vector)), np.fromiter(vector.values(), float, len(vector))
    )


def unpacked(vector: Packed) -> Vector:
    return dict(zip(vector.keys.tolist(), vector.weights.tolist(), strict=True))


@inner
def spread(vector: Packed, memory: Memory, over: Sums) -> None:
    clear(over)
    for place in range(len(vector.keys)):
        feature = find(memory.features, vector.keys[place])
        if feature != NONE:
            add(over, feature, vector.weights[place])


@inner
def add_member(to: Sums, memory: Memory, row: int) -> None:
    """An opening post brings its thread's signature; a reply, its own head and half of that."""
    post = memory.posts.rows[row]
    thread = memory.threads.rows[post.thread]
    if post.flags & OPENS and thread.signature_length:
        add_signature(to, memory.signatures, thread, 1.0)
    else:
        add_head(to, memory.tokens.rows, post, 1.0)
        add_signature(to, memory.signatures, thread, 0.5)


@compiled
def centre_of(memory: Memory, scratch: Scratch, members: Integers) -> Packed:
    total, best = scratch.sums, scratch.ranked
    clear(total)
    for row in members:
        add_member(total, memory, row)
    best.size[0] = 0
    for feature in total.members[: total.size[0]]:
        rank(best, CENTRE_TERMS, feature, total.values[feature])
    return as_vector(memory, best)


@compiled
def as_vector(memory: Memory, best: Table) -> Packed:
    """Ranked features, at unit length."""
    centre = Packed(np.empty(best.size[0], np.uint64), np.empty(best.size[0]))
    length = norm(best, 0.0)
    for place in range(best.size[0]):
        centre.keys[place] = memory.features.rows[best.rows[place].row].key
        centre.weights[place] = best.rows[place].score / length
    return centre

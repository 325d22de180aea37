"""Outbreak power: how much new talk a topic has in a day.

Ma et al. take theirs from a paper that is not to be had, so this is our own. Each post adds up to 1: less if
it has few terms, and less if the day's other posts have the same ones. So more posts raise it and so do more
terms, copies add little, and no post can decide it, however long.
"""

from math import log

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled
from detection.jit.tables import add, clear
from detection.kernel.memory import Memory, Scratch
from detection.topics.vectors import Packed, spread

_TELLING_TERMS = 5


@compiled
def power_of(memory: Memory, scratch: Scratch, rows: Integers) -> float:
    """A post of n terms adds (n + 1) / (n + 2) of their mean novelty, (1 + ln k) / k for one in k posts."""
    posts, tokens, terms = memory.posts.rows, memory.tokens.rows, scratch.sums
    clear(terms)
    for row in rows:
        for token in tokens[posts[row].first_token : posts[row].first_token + posts[row].token_count]:
            add(terms, token.feature, 1.0)
    for feature in terms.members[: terms.size[0]]:
        terms.values[feature] = (1 + log(terms.values[feature])) / terms.values[feature]
    power = 0.0
    for row in rows:
        novelty, count = 0.0, posts[row].token_count
        for token in tokens[posts[row].first_token : posts[row].first_token + count]:
            novelty += terms.values[token.feature]
        power += (count + 1) / (count + 2) * (novelty / count if count else 1.0)
    return power


@compiled
def levels(memory: Memory, scratch: Scratch, signature: Packed, first_day: int) -> NDArray[np.float64]:
    """The weighted counts of the signature's strongest terms on each day from `first_day` to today."""
    weights = scratch.sums
    spread(Packed(signature.keys[:_TELLING_TERMS], signature.weights), memory, weights)
    found = np.zeros(memory.state[0].today + 1 - first_day)
    for tally in memory.tallies.rows[: memory.tallies.size[0]]:
        if weights.values[tally.feature] and tally.day >= first_day:
            found[tally.day - first_day] += weights.values[tally.feature] ** 2 * tally.count
    for feature in weights.members[: weights.size[0]]:
        found[-1] += weights.values[feature] ** 2 * memory.features.rows[feature].today
    return found

"""Outbreak power: how much new talk a topic has in a day.

Ma et al. take theirs from a paper that is not to be had, so this is our own. Each distinct term of the day's
posts adds 1 + ln(posts that hold it). More posts raise it and so do more terms, but copies add little.
"""

from math import log

import numpy as np
from numpy.typing import NDArray

from detection.compiled import compiled, inner
from detection.memory import ERASED, Memory, Scratch
from detection.tables import NONE, add, clear, find
from detection.topics.vectors import Numbers, Packed, spread

# So that an ordinary post alone has a power of about 1.
_TERMS_OF_A_POST = 15
# Any post belongs to a topic if it holds this share of the signature's squared weights.
_COVERAGE = 0.3
_TELLING_TERMS = 5


@compiled
def measure(
    memory: Memory,
    scratch: Scratch,
    signature: Packed,
    members: Numbers,
    threads: NDArray[np.uint64],
    since: float,
    until: float,
) -> tuple[float, NDArray[np.uint64], int]:
    """The power of the topic's posts in a stretch of time, the keys of their authors, and their number."""
    posts, tokens = memory.posts.rows, memory.tokens.rows
    _cover(memory, scratch, signature, members, threads, since)
    covered, terms = scratch.posts, scratch.terms
    clear(terms)
    authors, size, count = np.empty(covered.size[0], np.uint64), 0, 0
    for row in covered.members[: covered.size[0]]:
        post = posts[row]
        if covered.values[row] >= _COVERAGE and since <= post.at < until:
            count += 1
            authors[size] = memory.features.rows[post.author].key
            size += not post.flags & ERASED
            for token in tokens[post.first_token : post.first_token + post.token_count]:
                add(terms, token.feature, 1.0)
    power = 0.0
    for feature in terms.members[: terms.size[0]]:
        power += 1 + log(terms.values[feature])
    return power / _TERMS_OF_A_POST, authors[:size], count


@inner
def _cover(
    memory: Memory,
    scratch: Scratch,
    signature: Packed,
    members: Numbers,
    threads: NDArray[np.uint64],
    since: float,
) -> None:
    """Leaves in `scratch.posts` how much of the signature each post holds. Members hold it all."""
    posts, tokens, covered = memory.posts.rows, memory.tokens.rows, scratch.posts
    clear(covered)
    spread(signature, memory, scratch.terms)
    for feature in scratch.terms.members[: scratch.terms.size[0]]:
        token = memory.features.rows[feature].latest
        while token != NONE and posts[tokens[token].post].at >= since:
            add(covered, tokens[token].post, scratch.terms.values[feature] ** 2)
            token = tokens[token].previous
    for row in members:
        add(covered, row, 1.0)
    for key in threads:
        thread = find(memory.threads, key)
        if thread != NONE:
            row = memory.threads.rows[thread].latest
            while row != NONE and posts[row].at >= since:
                add(covered, row, 1.0)
                row = posts[row].previous_in_thread


@compiled
def levels(memory: Memory, scratch: Scratch, signature: Packed, first_day: int) -> NDArray[np.float64]:
    """The weighted counts of the signature's strongest terms on each day from `first_day` to today."""
    weights = scratch.terms
    spread(Packed(signature.keys[:_TELLING_TERMS], signature.weights), memory, weights)
    found = np.zeros(memory.state[0].today + 1 - first_day)
    for tally in memory.tallies.rows[: memory.tallies.size[0]]:
        if weights.values[tally.feature] and tally.day >= first_day:
            found[tally.day - first_day] += weights.values[tally.feature] ** 2 * tally.count
    for feature in weights.members[: weights.size[0]]:
        found[-1] += weights.values[feature] ** 2 * memory.features.rows[feature].today
    return found

"""Chooses the posts and the terms that show a topic best."""

import numpy as np
from numpy.typing import NDArray

from detection.compiled import compiled, inner
from detection.counts.heat import last_day
from detection.memory import ERASED, IN_TITLE, OPENS, Memory, Scratch
from detection.tables import NONE, Row, Rows, Sums, Table, add, clear, find, rank
from detection.topics.vectors import Numbers, Packed, add_member, spread

MAX_EVIDENCE = 10
# With fewer members than this, their best replies are cited too.
_LEAST_EVIDENCE = 5
_REPLIES_READ = 100
_TERMS = 14


@compiled
def choose_evidence(memory: Memory, scratch: Scratch, members: Numbers, centre: Packed) -> Numbers:
    """The members nearest to the centre, the nearest first, and then replies."""
    posts, weights, best = memory.posts.rows, scratch.terms, scratch.ranked
    spread(centre, memory, weights)
    best.size[0] = 0
    clear(scratch.posts)
    for row in members:
        add(scratch.posts, row, 1.0)
        if not posts[row].flags & ERASED:
            rank(best, MAX_EVIDENCE, row, 100 + _nearness(memory, row, weights, scratch.other_terms))
    if best.size[0] < _LEAST_EVIDENCE:
        for row in members:
            if posts[row].flags & OPENS:
                _rank_replies(memory, posts[row].thread, weights, scratch.posts, best)
    chosen = np.empty(best.size[0], np.int64)
    for place in range(len(chosen)):
        chosen[place] = best.rows[place].row
    return chosen


@inner
def _nearness(memory: Memory, row: int, centre: Sums, vector: Sums) -> float:
    clear(vector)
    add_member(vector, memory, row)
    total = 0.0
    for feature in centre.members[: centre.size[0]]:
        total += centre.values[feature] * vector.values[feature]
    return total


@inner
def _rank_replies(memory: Memory, thread: int, centre: Sums, cited: Sums, best: Table) -> None:
    row = memory.threads.rows[thread].latest
    for _ in range(_REPLIES_READ):
        if row == NONE:
            break
        post = memory.posts.rows[row]
        if not cited.values[row] and not post.flags & ERASED:
            rank(best, _LEAST_EVIDENCE, row, _weight_held(memory.tokens.rows, post, centre))
        row = post.previous_in_thread


@inner
def _weight_held(tokens: Rows, post: Row, centre: Sums) -> float:
    total = 0.0
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        total += centre.values[token.feature]
    return total


@compiled
def choose_terms(
    memory: Memory, scratch: Scratch, evidence: Numbers, centre: Packed
) -> tuple[Numbers, NDArray[np.float64]]:
    """The centre's terms and their scores. First come those of many cited posts, above all of titles."""
    weights, held, best = scratch.terms, scratch.other_terms, scratch.ranked
    spread(centre, memory, weights)
    clear(held)
    for row in evidence:
        post = memory.posts.rows[row]
        for token in memory.tokens.rows[post.first_token : post.first_token + post.token_count]:
            if weights.values[token.feature]:
                add(held, token.feature, 3.0 if token.flags & IN_TITLE else 1.0)
    best.size[0] = 0
    for feature in weights.members[: weights.size[0]]:
        rank(best, _TERMS, feature, weights.values[feature] * (held.values[feature] + 0.5))
    features, scores = np.empty(best.size[0], np.int64), np.empty(best.size[0])
    for place in range(len(features)):
        features[place], scores[place] = best.rows[place].row, best.rows[place].score / best.rows[0].score
    return features, scores


@compiled
def last_days(memory: Memory, keys: NDArray[np.uint64]) -> NDArray[np.float64]:
    """Each term's observed and expected uses in about the last 24 hours."""
    found = np.zeros((len(keys), 2))
    for place in range(len(keys)):
        feature = find(memory.features, keys[place])
        if feature != NONE:
            found[place, 0], found[place, 1] = last_day(memory.state[0], memory.features.rows[feature])
    return found

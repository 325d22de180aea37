"""Chooses the posts and the terms that show a topic best."""

from math import log, sqrt

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled, inner
from detection.jit.tables import NONE, Row, Rows, Sums, Table, add, clear, rank
from detection.kernel.counts.heat import LEAST_EXPECTED, usual_share
from detection.kernel.memory import ERASED, IN_TITLE, OPENS, Memory, Scratch
from detection.records import DAY
from detection.topics.vectors import CENTRE_TERMS, Packed, add_member, as_vector, spread

MAX_EVIDENCE = 10
# With fewer posts than this, their best replies are cited too.
_LEAST_EVIDENCE = 5
_REPLIES_READ = 100
_TERMS = 14
# A use in a title counts this many times.
_TITLE = 3.0


@compiled
def common_terms(memory: Memory, scratch: Scratch, rows: Integers) -> Packed:
    """The terms that many of these posts' heads share, and that are far commoner there than on the board."""
    uses, best = scratch.sums, scratch.ranked
    clear(uses)
    for row in rows:
        post = memory.posts.rows[row]
        for token in memory.tokens.rows[post.first_token : post.first_token + post.token_count]:
            if token.weight:
                add(uses, token.feature, _TITLE if token.flags & IN_TITLE else 1.0)
    best.size[0] = 0
    for feature in uses.members[: uses.size[0]]:
        count = uses.values[feature]
        lift = min(1.0, count / len(rows)) / usual_share(memory.state[0], memory.features.rows[feature])
        if count > 1 and lift > 1:
            rank(best, CENTRE_TERMS, feature, sqrt(count) * log(lift))
    return as_vector(memory, best)


@compiled
def choose_evidence(memory: Memory, scratch: Scratch, members: Integers, centre: Packed) -> Integers:
    """The members nearest to the centre, the nearest first, and then replies."""
    posts, weights, best = memory.posts.rows, scratch.sums, scratch.ranked
    spread(centre, memory, weights)
    best.size[0] = 0
    clear(scratch.third_sums)
    for row in members:
        add(scratch.third_sums, row, 1.0)
        if not posts[row].flags & ERASED:
            rank(best, MAX_EVIDENCE, row, 100 + _nearness(memory, row, weights, scratch.second_sums))
    if best.size[0] < _LEAST_EVIDENCE:
        for row in members:
            if posts[row].flags & OPENS:
                _rank_replies(memory, posts[row].thread, weights, scratch.third_sums, best)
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
    memory: Memory, scratch: Scratch, evidence: Integers, centre: Packed
) -> tuple[Integers, NDArray[np.float64]]:
    """The centre's terms and their scores. First come those of many cited posts, above all of titles."""
    weights, held, best = scratch.sums, scratch.second_sums, scratch.ranked
    spread(centre, memory, weights)
    clear(held)
    for row in evidence:
        post = memory.posts.rows[row]
        for token in memory.tokens.rows[post.first_token : post.first_token + post.token_count]:
            if weights.values[token.feature]:
                add(held, token.feature, _TITLE if token.flags & IN_TITLE else 1.0)
    best.size[0] = 0
    for feature in weights.members[: weights.size[0]]:
        rank(best, _TERMS, feature, weights.values[feature] * (held.values[feature] + 0.5))
    features, scores = np.empty(best.size[0], np.int64), np.empty(best.size[0])
    for place in range(len(features)):
        features[place], scores[place] = best.rows[place].row, best.rows[place].score / best.rows[0].score
    return features, scores


@compiled
def count_uses(memory: Memory, phrases: Integers, posts: int, until: float) -> NDArray[np.float64]:
    """For each row of features, the posts with them all in 24 hours up to that time, and the usual number.

    The board had `posts` in those hours. A phrase is expected as often as its rarest word.
    """
    features, tokens, found = memory.features.rows, memory.tokens.rows, np.zeros((len(phrases), 2))
    for place in range(len(phrases)):
        share = 1.0
        for feature in phrases[place]:
            share = min(share, usual_share(memory.state[0], features[feature]))
        found[place, 1] = posts * share + LEAST_EXPECTED
        token = features[phrases[place, 0]].latest
        while token != NONE and memory.posts.rows[tokens[token].post].at > until - DAY:
            post = memory.posts.rows[tokens[token].post]
            found[place, 0] += until - DAY < post.created_at <= until and _holds(tokens, post, phrases[place])
            token = tokens[token].previous
    return found


@inner
def _holds(tokens: Rows, post: Row, features: Integers) -> bool:
    """For a post that was found by the first feature. A lone word is given as the same feature repeated."""
    if features[0] == features[1]:
        # An erased post has no tokens.
        return bool(post.token_count)
    held = 0
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        for feature in features:
            held += token.feature == feature
    return held == len(features)

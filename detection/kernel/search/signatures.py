"""A thread's signature: the terms that it uses far more than the board usually does, at about unit length."""

from math import log, sqrt

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Sums, Table, add, append, clear, rank
from detection.kernel.counts.heat import usual_share
from detection.kernel.memory import IN_BODY, IN_TITLE, NEW_FROM_VOICE, Memory, Scratch

SIGNATURE_TERMS = 60
_TITLE, _OPENING = 4.0, 3.0
_MOST_REPLIES = 1000
_COUNT_POWER = 0.35
# Added in the norm, so that a short, vague title matches nothing well.
_PADDING = 33.0


@inner
def update_signature(memory: Memory, scratch: Scratch, thread: Row) -> None:
    state, posts, tokens = memory.state[0], memory.posts.rows, memory.tokens.rows
    uses = scratch.sums
    clear(uses)
    opening = posts[thread.opening]
    for token in tokens[opening.first_token : opening.first_token + opening.token_count]:
        add(
            uses,
            token.feature,
            _TITLE * (token.flags & IN_TITLE > 0) + _OPENING * (token.flags & IN_BODY > 0),
        )
    row = thread.latest
    for _ in range(_MOST_REPLIES):
        if row == NONE or row == thread.opening:
            break
        for token in tokens[posts[row].first_token : posts[row].first_token + posts[row].token_count]:
            if token.flags & NEW_FROM_VOICE:
                add(uses, token.feature, 1.0)
        row = posts[row].previous_in_thread

    best = scratch.ranked
    best.size[0] = 0
    for term in uses.members[: uses.size[0]]:
        count, feature = uses.values[term], memory.features.rows[term]
        # A word from one replier alone is not what the thread is about.
        if count < 2:
            continue
        ratio = min(1.0, count / (2 + thread.repliers)) / usual_share(state, feature)
        if ratio > 1:
            rarity = log(ratio)
            # A word that nobody else has used may be a typing error.
            is_shared = feature.three_days >= 1.2 * state.use.three_days
            rank(
                best,
                SIGNATURE_TERMS,
                term,
                count**_COUNT_POWER * rarity * sqrt(rarity) * (1 if is_shared else 0.5),
            )
    length = norm(best, _PADDING)
    thread.signature, thread.signature_length = memory.signatures.size[0], best.size[0]
    for entry in best.rows[: best.size[0]]:
        weight = memory.signatures.rows[append(memory.signatures)]
        weight.feature, weight.weight = entry.row, entry.score / length


@inner
def norm(of: Table, padding: float) -> float:
    squares = padding**2
    for entry in of.rows[: of.size[0]]:
        squares += entry.score**2
    return sqrt(squares)


@inner
def add_signature(to: Sums, signatures: Table, thread: Row, factor: float) -> None:
    for weight in signatures.rows[thread.signature : thread.signature + thread.signature_length]:
        add(to, weight.feature, weight.weight * factor)


@inner
def signature_dot(vector: Sums, signatures: Table, thread: Row) -> float:
    total = 0.0
    for weight in signatures.rows[thread.signature : thread.signature + thread.signature_length]:
        total += vector.values[weight.feature] * weight.weight
    return total


@inner
def signature_holds(signatures: Table, thread: Row, feature: int) -> bool:
    for weight in signatures.rows[thread.signature : thread.signature + thread.signature_length]:
        if weight.feature == feature:
            return True
    return False

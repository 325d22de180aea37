"""A post's head, its title and first lines, as a vector of terms weighed by their rarity on the board."""

from math import log, sqrt

from detection.jit.compiled import inner
from detection.jit.tables import Row, Rows, Sums, add
from detection.kernel.counts.heat import usual_share
from detection.kernel.memory import IN_TITLE, Memory, Scratch

# A token's weight is stored in one byte.
WEIGHT_STEP = 1 / 255
_COMMON_TERM = 0.2
_TITLE_BOOST = 1.5
# Added in the norm, so that a short, vague head matches nothing well.
_PADDING = 10.0


@inner
def weigh_head(memory: Memory, scratch: Scratch, post: Row) -> None:
    state, features = memory.state[0], memory.features.rows
    tokens = memory.tokens.rows[post.first_token : post.first_token + post.token_count]
    weights, squares = scratch.post_weights, _PADDING**2
    for place, token in enumerate(tokens):
        weights[place] = 0.0
        if token.weight:
            rarity = max(0.0, log(_COMMON_TERM / usual_share(state, features[token.feature])))
            weights[place] = rarity * (_TITLE_BOOST if token.flags & IN_TITLE else 1)
            squares += weights[place] ** 2
    scale = 1 / (sqrt(squares) * WEIGHT_STEP)
    for place, token in enumerate(tokens):
        token.weight = int(weights[place] * scale + 0.5)


@inner
def add_head(to: Sums, tokens: Rows, post: Row, factor: float) -> None:
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        if token.weight:
            add(to, token.feature, token.weight * WEIGHT_STEP * factor)

"""How troubled a post sounds for its board, what it is about, and how much company it arrives in."""

from math import exp, log, sqrt

import numpy as np

from detection.compiled import inner
from detection.counts.daily import enter_feature
from detection.counts.heat import update_mean, usual_share, warm
from detection.counts.log import VOICE_PAUSE
from detection.keys import extend
from detection.live.tuning import Tuning
from detection.memory import BY_REGULAR, IN_TITLE, OPENS, Memory, Scratch
from detection.records import HOUR
from detection.tables import NONE, Row, Rows, Sums, add, clear
from detection.text.splitter import Batch
from detection.text.vocabulary import HAPPY

# A token's weight is stored in one byte.
WEIGHT_STEP = 1 / 255
_COMMON_TERM = 0.2
_TITLE_BOOST = 1.5
_HEAD_PADDING = 10.0
_REGULAR_POSTS = 4.0


@inner
def guess_the_usual(state: Row) -> None:
    """Gives a new board's means first guesses, each worth 20 values."""
    state.trouble.value, state.trouble.count = 1.5, 20
    for mean in (state.usual_company, state.usual_opening_company, state.usual_thread_company):
        mean.value, mean.count = 1.0, 20


@inner
def weigh_trouble(
    memory: Memory, scratch: Scratch, batch: Batch, number: int, post: Row, tuning: Tuning
) -> None:
    """Sums, over the kinds of trouble, the post's most unusual phrase of each."""
    state, source = memory.state[0], batch.posts[number]
    heaviest, met = scratch.terms, scratch.other_terms
    clear(heaviest)
    clear(met)
    post.kinds = post.graves = 0
    for mention in batch.mentions[source.first_mention : source.end_mention]:
        if mention.in_title and not post.flags & OPENS:
            continue
        phrase = batch.phrases[mention.phrase]
        row = enter_feature(memory, extend(phrase.key, 0))[0]
        if met.values[row]:
            continue
        add(met, row, 1.0)
        feature = memory.features.rows[row]
        weight = min(tuning.phrase_cap, log(tuning.rare_phrase / usual_share(state, feature)))
        if phrase.kind != HAPPY and weight > heaviest.values[phrase.kind]:
            add(heaviest, phrase.kind, weight - heaviest.values[phrase.kind])
        warm(feature, state.use)
        post.kinds |= phrase.kind
        post.graves |= phrase.is_grave << np.int64(feature.key >> np.uint64(59))
    trouble = -tuning.happy_credit * (post.kinds & HAPPY > 0)
    for kind in heaviest.members[: heaviest.size[0]]:
        trouble += heaviest.values[kind]
    post.trouble = max(0.0, trouble)
    post.mark = ((post.trouble + 1) / (state.trouble.value + 1)) ** 2
    update_mean(state.trouble, post.trouble)
    # Regulars answer; they do not witness.
    usual_posts = max(_REGULAR_POSTS * state.use.month, tuning.regular_share * state.volume.month)
    post.flags |= BY_REGULAR * (
        not post.flags & OPENS and memory.features.rows[post.voice].month > usual_posts
    )


@inner
def weigh_head(memory: Memory, scratch: Scratch, post: Row) -> None:
    """Weighs the terms of the post's title and first lines by their rarity, at about unit length."""
    tokens = memory.tokens.rows[post.first_token : post.first_token + post.token_count]
    weights, squares = scratch.weights, _HEAD_PADDING**2
    for place, token in enumerate(tokens):
        weights[place] = 0.0
        if token.weight:
            rarity = max(
                0.0, log(_COMMON_TERM / usual_share(memory.state[0], memory.features.rows[token.feature]))
            )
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


@inner
def head_dot(vector: Sums, tokens: Rows, post: Row) -> float:
    total = 0.0
    for token in tokens[post.first_token : post.first_token + post.token_count]:
        total += vector.values[token.feature] * token.weight
    return total * WEIGHT_STEP


@inner
def keep_company(state: Row, posts: Rows, post: Row) -> None:
    """Counts the voices of about the last hour, and learns how many a newcomer usually finds."""
    fading = exp((state.company_at - post.at) / HOUR)
    state.company, state.opening_company, state.company_at = (
        state.company * fading,
        state.opening_company * fading,
        post.at,
    )
    post.company = 0.0
    if post.previous_in_thread != NONE:
        before = posts[post.previous_in_thread]
        post.company = before.company * exp((before.at - post.at) / HOUR)
    is_new, is_new_here = True, True
    row = post.previous_of_voice
    for _ in range(16):
        if row == NONE or post.at - posts[row].at > VOICE_PAUSE:
            break
        is_new = False
        is_new_here &= not (
            posts[row].flags & OPENS if post.flags & OPENS else posts[row].thread == post.thread
        )
        row = posts[row].previous_of_voice
    if is_new:
        update_mean(state.usual_company, state.company)
        state.company += 1
    if is_new_here and post.flags & OPENS:
        update_mean(state.usual_opening_company, state.opening_company)
        state.opening_company += 1
    elif is_new_here:
        update_mean(state.usual_thread_company, post.company)
        post.company += 1

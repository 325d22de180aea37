"""Which posts sound more alarming than is usual on their board, and a sample of those of the past weeks."""

from math import log, sqrt

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Rows, append
from detection.kernel.memory import ALARM_STEPS, MAX_SAMPLE, OPENS, Memory
from detection.kernel.search.likeness import IMAGINED_POSTS, MEAN_OVER
from detection.records import DAY, HOUR
from detection.text.meaning import DIMENSIONS
from detection.text.reader import (
    ACKNOWLEDGEMENT,
    ADVERT,
    BODY,
    CONFIRMATION,
    DISASTER,
    PRAISE,
    PROBLEM,
    PROTEST,
    REPORT,
    SCORES,
    TITLE_ALONE,
    WHOLE,
)
from detection.text.splitter import SplitPosts
from detection.tuning import Search

# The logarithm of alarm on a board that has shown nothing yet. `usual_alarm` is the distance from it.
_FIRST_GUESS = -3.5
# Below this, scores differ only by noise.
_LEAST_ALARM = 0.005


@inner
def note_scores(memory: Memory, batch: SplitPosts, number: int, row: int, search: Search) -> None:
    state, post = memory.state[0], memory.posts.rows[row]
    scores = batch.posts[number].scores[WHOLE if post.flags & OPENS else BODY]
    if post.flags & OPENS:
        thread, title = memory.threads.rows[post.thread], batch.posts[number].scores[TITLE_ALONE]
        thread.title_report, thread.title_disaster = title[REPORT], title[DISASTER]
    for score in range(SCORES):
        post.scores[score] = scores[score]
    # Adverts and praise speak of trouble too.
    is_meant = (1 - scores[ADVERT]) * (1 - scores[PRAISE])
    post.alarm = is_meant * min(
        1.0,
        scores[REPORT]
        + search.grave_alarm * (scores[DISASTER] + scores[PROTEST])
        + search.confirmation_alarm * scores[CONFIRMATION]
        + search.problem_alarm * scores[PROBLEM],
    )
    state.posts_read += 1
    step = 1 / min(state.posts_read + IMAGINED_POSTS, MEAN_OVER)
    level = log(post.alarm + _LEAST_ALARM) - _FIRST_GUESS - state.usual_alarm
    state.usual_alarm += step * level
    state.usual_support += (support_of(post) - state.usual_support) * step
    post.rarity = _rarity(state.alarm_shares, post.alarm, step)
    is_reply = _continues_thread(memory, post)
    state.reply_share += (is_reply - state.reply_share) / min(state.posts_read, MEAN_OVER)
    post.level = level - is_reply * search.reply_handicap
    post.weight = 0.0 if post.level < 0 else search.reply_weight if is_reply else 1.0
    post.habit = log(max(1.0, memory.features.rows[post.voice].month / state.use.month))


@inner
def _rarity(shares: Rows, alarm: float, step: float) -> float:
    """Minus the logarithm of the share of posts with this much alarm. It adds this post to `shares` first.

    Unlike alarm itself, such a rank means the same whether or not the reader knows the board's words well.
    """
    own = int(ALARM_STEPS * sqrt(alarm) * 0.999)
    for place in range(ALARM_STEPS):
        shares[place] += np.float32(step) * ((place <= own) - shares[place])
    return -log(shares[own])


@inner
def support_of(post: Row) -> float:
    """How strongly the post, as an answer, supports a report."""
    scores = post.scores
    total: float = scores[CONFIRMATION] + scores[REPORT] + scores[ACKNOWLEDGEMENT] + scores[DISASTER]
    return total + scores[PROTEST]  # type: ignore[no-any-return]


@inner
def _continues_thread(memory: Memory, post: Row) -> bool:
    previous = post.previous_in_thread
    has_thread = memory.threads.rows[post.thread].key and previous != NONE
    return bool(has_thread and post.at - memory.posts.rows[previous].at < DAY)


@inner
def sample(memory: Memory, row: int) -> None:
    """Adds one in every 2 ** thinning reports to the sample of the past, with the weight of them all."""
    state, post = memory.state[0], memory.posts.rows[row]
    if not post.weight:
        return
    state.reports += 1
    if state.reports % (1 << state.thinning):
        return
    kept = memory.past.rows[append(memory.past)]
    kept.at, kept.serial = post.at, state.swept_posts + row
    kept.level, kept.weight = post.level, post.weight * (1 << state.thinning)
    for place in range(DIMENSIONS):
        kept.vector[place] = memory.meanings.rows[row].vector[place]
    if memory.past.size[0] == MAX_SAMPLE:
        _halve(memory)


@inner
def _halve(memory: Memory) -> None:
    past = memory.past.rows
    for row in range(MAX_SAMPLE // 2):
        weight = past[2 * row].weight + past[2 * row + 1].weight
        past[row] = past[2 * row]
        past[row].weight = weight
    memory.past.size[0] = MAX_SAMPLE // 2
    memory.state[0].thinning += 1


@inner
def age_sample(memory: Memory, longest: float) -> None:
    """As a day closes: drops what is too old, and learns at which hours the board is awake."""
    state, past, size = memory.state[0], memory.past.rows, 0
    for hour in range(24):
        state.by_hour[hour] = 0
    yesterdays = 0
    for row in range(memory.past.size[0]):
        if state.clock - past[row].at < longest:
            past[size] = past[row]
            state.by_hour[int(past[size].at // HOUR) % 24] += 1
            size, yesterdays = size + 1, yesterdays + (state.clock - past[size].at < DAY)
    memory.past.size[0] = size
    # A flood must not leave the sample thin for good.
    if state.thinning and yesterdays * longest / DAY < MAX_SAMPLE / 4:
        state.thinning -= 1

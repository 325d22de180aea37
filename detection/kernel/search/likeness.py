"""A post's meaning as a small vector, and how alike two such vectors are."""

from math import sqrt

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Rows, append, clear
from detection.kernel.memory import OPENS, Memory, Scratch
from detection.kernel.search.heads import add_head
from detection.text.meaning import DIMENSIONS
from detection.text.reader import CONFIRMATION, DISASTER, REPORT
from detection.text.splitter import SplitPosts
from detection.tuning import Search

# The length of a stored vector, at which its numbers fit a byte.
UNIT = 400.0
# The board's mean is over about this many posts, and starts as if it had seen a few that say nothing.
MEAN_OVER, IMAGINED_POSTS = 5000, 20
# In a chat, a post that is at least this likely a report may be the one that is answered.
_ANSWERABLE = 0.2
_CHAT_DEPTH = 15


@inner
def likeness(one: Rows, other: Rows) -> float:
    # In 32 bits, since the processor then takes many numbers at once.
    total = np.int32(0)
    for place in range(DIMENSIONS):
        total = np.int32(total + np.int32(one[place]) * np.int32(other[place]))
    return float(total) * (1 / UNIT**2)


@inner
def add_vector(to: Rows, vector: Rows, factor: float) -> None:
    for place in range(DIMENSIONS):
        to[place] += np.float32(factor) * np.float32(vector[place])


@inner
def scale_to(vector: Rows, length: float) -> None:
    # Four sums side by side, since floats are added strictly in order.
    first = second = third = fourth = np.float32(1e-9)
    for place in range(0, DIMENSIONS, 4):
        first, second = first + vector[place] ** 2, second + vector[place + 1] ** 2
        third, fourth = third + vector[place + 2] ** 2, fourth + vector[place + 3] ** 2
    factor = np.float32(length / sqrt(first + second + third + fourth))
    for place in range(DIMENSIONS):
        vector[place] *= factor


@inner
def quantise(vector: Rows, to: Rows) -> None:
    scale_to(vector, UNIT)
    for place in range(DIMENSIONS):
        to[place] = np.int32(np.rint(max(np.float32(-127), min(np.float32(127), vector[place]))))


@inner
def note_meaning(
    memory: Memory, scratch: Scratch, batch: SplitPosts, number: int, row: int, search: Search
) -> None:
    """The words of the post's head by their rarity, less the board's mean, plus what the post answers."""
    state, post, total = memory.state[0], memory.posts.rows[row], scratch.vector
    total[:] = 0
    source, weights = batch.posts[number], scratch.second_sums
    clear(weights)
    add_head(weights, memory.tokens.rows, post, 1.0)
    for place in range(source.end_term - source.first_term):
        feature = scratch.post_features[place]
        if feature != NONE and weights.values[feature]:
            word = batch.words[batch.terms[source.first_term + place].word]
            add_vector(total, word.vector, weights.values[feature])
    if weights.size[0]:
        scale_to(total, UNIT)
        step = np.float32(1 / min(state.posts_read + IMAGINED_POSTS, MEAN_OVER))
        for place in range(DIMENSIONS):
            state.usual_vector[place] += step * (total[place] - state.usual_vector[place])
            total[place] -= state.usual_vector[place]
        scale_to(total, UNIT)
    answered, share = _answered(memory, row, search)
    if answered != NONE:
        add_vector(total, memory.meanings.rows[answered].vector, share)
    quantise(total, memory.meanings.rows[append(memory.meanings)].vector)


@inner
def _answered(memory: Memory, row: int, search: Search) -> tuple[int, float]:
    posts = memory.posts.rows
    post, thread = posts[row], memory.threads.rows[posts[row].thread]
    if post.flags & OPENS:
        return NONE, 0.0
    if thread.key:
        # If the opening post has left the log, the previous reply will do: its meaning holds some of the
        # opening's.
        is_logged = thread.opening != NONE and thread.opening < row
        return thread.opening if is_logged else post.previous_in_thread, search.context
    other = post.previous_in_thread
    for _ in range(_CHAT_DEPTH):
        if other == NONE or post.at - posts[other].at > search.chat_reach:
            break
        if posts[other].scores[REPORT] + posts[other].scores[DISASTER] > _ANSWERABLE:
            return other, 2 * post.scores[CONFIRMATION]
        other = posts[other].previous_in_thread
    return NONE, 0.0

"""Cuts a crowd down to those who speak of one thing, and hears them with the voices around them."""

from math import sqrt

from detection.compiled import inner
from detection.live.heads import add_context
from detection.memory import BY_REGULAR, Memory, Scratch
from detection.records import HOUR
from detection.tables import NONE, Rows, Sums, add, clear
from detection.topics.tone import Tone, tone_of

REACH = 4 * HOUR
_THREAD_DEPTH = 30
_LEAST_PULL = 0.04


@inner
def keep_largest_tie(memory: Memory, scratch: Scratch) -> int:
    """Leaves in `scratch.crowd` its largest part that threads and words hold together. Returns its size.

    If no two posts are tied, all stay: one outage can be told in wholly different words.
    """
    crowd, order = scratch.crowd.rows[: scratch.crowd.size[0]], scratch.features[: scratch.crowd.size[0]]
    best, best_seed = 0, 0
    for seed in range(len(crowd)):
        size = _tie(memory, scratch, crowd, order, seed)
        if size > best:
            best, best_seed = size, seed
        if 2 * best > len(crowd):
            break
    if best > 1:
        scratch.crowd.size[0] = _tie(memory, scratch, crowd, order, best_seed)
        for place in range(best):
            crowd[place].row = order[place]
    return best


@inner
def _tie(memory: Memory, scratch: Scratch, crowd: Rows, order: Rows, seed: int) -> int:
    """Puts the seed first in `order`, then always the post nearest to those before. Says how many."""
    for place in range(len(crowd)):
        order[place] = crowd[(seed + place) % len(crowd)].row
    centre = scratch.terms
    clear(centre)
    for size in range(1, len(order)):
        add_context(centre, memory, order[size - 1])
        nearest, most, length = NONE, _LEAST_PULL, sqrt(_dot(centre, centre) + 1e-9)
        for place in range(size, len(order)):
            clear(scratch.other_terms)
            add_context(scratch.other_terms, memory, order[place])
            pull = _dot(scratch.other_terms, centre) / length
            for member in order[:size]:
                pull += memory.posts.rows[member].thread == memory.posts.rows[order[place]].thread
            if pull >= most:
                nearest, most = place, pull
        if nearest == NONE:
            return size
        order[size], order[nearest] = order[nearest], order[size]
    return len(order)


@inner
def _dot(one: Sums, other: Sums) -> float:
    total = 0.0
    for feature in one.members[: one.size[0]]:
        total += one.values[feature] * other.values[feature]
    return total


@inner
def tone_around(memory: Memory, scratch: Scratch) -> Tone:
    """Of the crowd and of the other voices lately in its threads, for it was picked for sounding troubled."""
    posts, crowd = memory.posts.rows, scratch.crowd.rows[: scratch.crowd.size[0]]
    heard, voices = scratch.terms, scratch.posts
    clear(heard)
    clear(voices)
    for member in crowd:
        add(heard, posts[member.row].voice, 1.0)
        add(voices, member.row, 1.0)
    for member in crowd:
        row = memory.threads.rows[posts[member.row].thread].latest
        for _ in range(_THREAD_DEPTH):
            if row == NONE or memory.state[0].clock - posts[row].at > REACH:
                break
            if not heard.values[posts[row].voice] and not posts[row].flags & BY_REGULAR:
                add(heard, posts[row].voice, 1.0)
                add(voices, row, 1.0)
            row = posts[row].previous_in_thread
    return tone_of(memory, voices)

"""Adds each new post to the open topic that it belongs to, if there is one.

A post joins a topic if the topic has its thread's opening post, or if it is close to the topic's centre.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled, inner
from detection.jit.tables import NONE, Keyed, Rows, Sums, add, clear, find, intern
from detection.kernel.counts.heat import LEAST_EXPECTED, last_day, usual_share
from detection.kernel.memory import ERASED, OPENS, Memory, Scratch
from detection.kernel.search.likeness import likeness
from detection.text.meaning import DIMENSIONS
from detection.tuning import Joining

# The owner of a post that is in no topic, and of one whose topic has closed.
NOBODY, CLOSED = 0, -1

# `key` is the topic's number. Its next message is due after `posts_to_go` more posts, or at its first post
# from `due_at` on.
TOPIC = np.dtype([("key", "i8"), ("posts_to_go", "i8"), ("due_at", "f8"), ("meaning", "i1", DIMENSIONS)])
# A term of a topic's centre, by its key, with its squared weight and the share of posts that used to hold it.
TERM = np.dtype([("key", "u8"), ("topic", "i8"), ("share", "f8"), ("usual", "f8")])
THREAD = np.dtype([("key", "u8"), ("topic", "i8")])


class OpenTopics(NamedTuple):
    """The open topics, as compiled code reads them. Everywhere here a topic goes by its number."""

    # Rows of TOPIC and of TERM, each sorted by key.
    topics: Rows
    terms: Rows
    # Rows of THREAD: the topic that has each thread's opening post.
    threads: Keyed
    # For each row of the log, the number of its topic, or NOBODY or CLOSED.
    owners: NDArray[np.int32]
    # The topic whose message the latest post has made due.
    due: NDArray[np.int64]


@inner
def join_topic(memory: Memory, scratch: Scratch, open_topics: OpenTopics, row: int, bars: Joining) -> None:
    post = memory.posts.rows[row]
    thread = memory.threads.rows[post.thread].key
    row_of_thread = find(open_topics.threads, thread)
    number = NOBODY if row_of_thread == NONE else open_topics.threads.rows[row_of_thread].topic
    if number == NOBODY:
        number = _closest(memory, open_topics.topics, open_topics.terms, row, scratch.third_sums, bars)
        if number == NOBODY:
            return
        if post.flags & OPENS:
            open_topics.threads.rows[intern(open_topics.threads, thread)[0]].topic = number
    open_topics.owners[row] = number
    topic = open_topics.topics[_place_of(open_topics.topics, number)]
    topic.posts_to_go -= 1
    if topic.posts_to_go <= 0 or post.at >= topic.due_at:
        open_topics.due[0] = number


@inner
def _closest(memory: Memory, topics: Rows, terms: Rows, row: int, shares: Sums, bars: Joining) -> int:
    """The number of the topic whose centre the post is closest to, or NOBODY if none is close enough.

    A term counts only while it is above its usual count, or a story would gather unrelated posts for weeks.
    A subject that lasts makes its own terms usual, so being above the level before the topic is enough.
    """
    state, post = memory.state[0], memory.posts.rows[row]
    clear(shares)
    for token in memory.tokens.rows[post.first_token : post.first_token + post.token_count]:
        if token.weight:
            feature = memory.features.rows[token.feature]
            place = _place_of(terms, feature.key)
            while place < len(terms) and terms[place].key == feature.key:
                observed, expected = last_day(state, feature)
                before = state.volume.day / state.use.day * terms[place].usual + LEAST_EXPECTED
                if observed >= bars.excess * min(expected, before):
                    add(shares, _place_of(topics, terms[place].topic), terms[place].share)
                place += 1
    closest, most = NOBODY, 0.0
    for place in shares.members[: shares.size[0]]:
        alike = likeness(memory.meanings.rows[row].vector, topics[place].meaning)
        closeness = shares.values[place] + bars.meaning_weight * alike
        is_closer = closeness > most or (closeness == most and topics[place].key > closest)
        if shares.values[place] >= bars.share and closeness >= bars.closeness and is_closer:
            closest, most = topics[place].key, closeness
    return closest


@inner
def _place_of(ordered: Rows, key: int) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle].key < key else (low, middle)
    return low


@compiled
def matching_posts(
    memory: Memory, scratch: Scratch, topic: Rows, terms: Rows, since: float, bars: Joining
) -> Integers:
    """The rows from that time on that are close to this one topic, in no order."""
    posts, tokens, holders = memory.posts.rows, memory.tokens.rows, scratch.second_sums
    clear(holders)
    for term in terms:
        feature = find(memory.features, term.key)
        token = NONE if feature == NONE else memory.features.rows[feature].latest
        while token != NONE and posts[tokens[token].post].at >= since:
            add(holders, tokens[token].post, term.share)
            token = tokens[token].previous
    rows, count = np.empty(holders.size[0], np.int64), 0
    for row in holders.members[: holders.size[0]]:
        if holders.values[row] >= bars.share and not posts[row].flags & ERASED:
            rows[count] = row
            count += _closest(memory, topic, terms, row, scratch.third_sums, bars) != NOBODY
    return rows[:count]


@compiled
def usual_shares(memory: Memory, keys: NDArray[np.uint64]) -> NDArray[np.float64]:
    """The share of posts that usually hold each term. All the keys must be among the board's features."""
    shares = np.empty(len(keys))
    for place, key in enumerate(keys):
        shares[place] = usual_share(memory.state[0], memory.features.rows[find(memory.features, key)])
    return shares


@compiled
def thread_posts(memory: Memory, keys: NDArray[np.uint64], since: float) -> Integers:
    """The rows of these threads from that time on, in no order. No thread may be named twice."""
    posts, rows, count = memory.posts.rows, np.empty(memory.posts.size[0], np.int64), 0
    for key in keys:
        thread = find(memory.threads, key)
        row = NONE if thread == NONE else memory.threads.rows[thread].latest
        while row != NONE and posts[row].at >= since:
            rows[count] = row
            count, row = count + 1, posts[row].previous_in_thread
    return rows[:count].copy()


@compiled
def set_thread_owner(threads: Keyed, keys: NDArray[np.uint64], number: int) -> None:
    for key in keys:
        threads.rows[intern(threads, key)[0]].topic = number

"""Counts each term and user by day, with Chen's weights."""

from typing import NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.keys import Key, extend, key_of_name
from detection.jit.prefetching import prefetch
from detection.jit.tables import NONE, Row, Rows, Table, append, append_bytes, intern
from detection.kernel.counts.heat import rescale, set_clock
from detection.kernel.memory import IS_TERM, IS_USER, Memory
from detection.text.splitter import AUTHOR, ID, THREAD_ID, TITLE, SplitPosts


class Weights(NamedTuple):
    title: int
    opening: int
    reply: int
    starter: int
    replier: int


@inner
def has_field(batch: SplitPosts, number: int, field: int) -> bool:
    return bool(batch.bounds[number, field + 1] > batch.bounds[number, field])


@inner
def field_key(batch: SplitPosts, number: int, field: int) -> Key:
    return key_of_name(batch.raw, batch.bounds[number, field], batch.bounds[number, field + 1])


@inner
def enter_feature(memory: Memory, key: Key) -> tuple[int, bool]:
    row, is_new = intern(memory.features, key)
    if is_new:
        memory.features.rows[row].latest = NONE
    memory.features.rows[row].last_day = memory.state[0].today
    return row, is_new


@inner
def enter_thread(memory: Memory, batch: SplitPosts, number: int) -> tuple[int, bool]:
    """The post's thread, and whether the post opens it: only the first one with a title does."""
    is_titled = has_field(batch, number, TITLE)
    key = np.uint64(0)
    if has_field(batch, number, THREAD_ID) or is_titled:
        key = field_key(batch, number, THREAD_ID if has_field(batch, number, THREAD_ID) else ID)
    row, is_new = intern(memory.threads, key)
    thread = memory.threads.rows[row]
    if is_new:
        thread.opening = thread.latest = NONE
    opens = is_titled and not thread.is_opened
    thread.is_opened |= is_titled
    thread.last_day = memory.state[0].today
    return row, opens


@inner
def _spell(spellings: Table, feature: Row, source: Rows, start: int, end: int) -> None:
    is_same = feature.spelling_length == end - start
    for offset in range(end - start if is_same else 0):
        is_same &= spellings.rows[feature.spelling + offset] == source[start + offset]
    if not is_same:
        feature.spelling, feature.spelling_length = append_bytes(spellings, source, start, end), end - start


@inner
def _tally(state: Row, features: Rows, late: Table, feature: int, count: int, created_at: float) -> None:
    if created_at >= state.midnight:
        features[feature].today += count
    elif count:
        row = late.rows[append(late)]
        row.feature, row.count, row.created_at = feature, count, created_at


@inner
def count_terms(
    memory: Memory, batch: SplitPosts, number: int, opens: bool, weights: Weights, found: Rows, late: Table
) -> None:
    """Counts the post's terms, and leaves the feature of each in `found`, or NONE for a repeated title's."""
    post = batch.posts[number]
    for place in range(post.end_term - post.first_term):
        term = batch.terms[post.first_term + place]
        if not (opens or term.in_body):
            found[place] = NONE
            continue
        if term.in_head:
            # For the post's meaning.
            prefetch(batch.words, term.word)
        row, is_new = enter_feature(memory, term.key)
        found[place] = row
        feature = memory.features.rows[row]
        feature.prior = term.prior
        feature.flags |= IS_TERM
        # A title's spelling replaces an earlier one, since people write titles with the most care.
        if is_new or (opens and term.in_title):
            _spell(memory.spellings, feature, batch.prose, term.start, term.end)
        count = (
            weights.title * term.in_title + weights.opening * term.in_body
            if opens
            else weights.reply * term.in_body
        )
        _tally(memory.state[0], memory.features.rows, late, row, count, post.created_at)


@inner
def count_author(
    memory: Memory, batch: SplitPosts, number: int, opens: bool, weights: Weights, late: Table
) -> int:
    """The author's feature. A post without an author speaks with a voice of its own, which is no user."""
    if not has_field(batch, number, AUTHOR):
        return enter_feature(memory, extend(field_key(batch, number, ID), 0))[0]
    row = enter_feature(memory, field_key(batch, number, AUTHOR))[0]
    feature = memory.features.rows[row]
    # They are new, or have been forgotten.
    if not feature.flags:
        feature.flags = IS_USER
        _spell(
            memory.spellings,
            feature,
            batch.raw,
            batch.bounds[number, AUTHOR],
            batch.bounds[number, AUTHOR + 1],
        )
    count = weights.starter if opens else weights.replier
    _tally(memory.state[0], memory.features.rows, late, row, count, batch.posts[number].created_at)
    return row


@inner
def keep_days_from(of: Table, first_day: int) -> None:
    size = 0
    for row in range(of.size[0]):
        if of.rows[row].day >= first_day:
            of.rows[size] = of.rows[row]
            size += 1
    of.size[0] = size


@inner
def turn_day(memory: Memory, span: int) -> None:
    """With the clock at the next midnight, moves the day's counts to the tallies and starts the next day."""
    state = memory.state[0]
    keep_days_from(memory.tallies, state.today + 1 - span)
    keep_days_from(memory.visits, state.today + 1 - span)
    for row in range(memory.features.size[0]):
        feature = memory.features.rows[row]
        rescale(feature, state.use)
        if feature.today:
            tally = memory.tallies.rows[append(memory.tallies)]
            tally.feature, tally.count, tally.day = row, feature.today, state.today
            feature.today = 0
    rescale(state.volume, state.use)
    state.today += 1
    state.midnight = state.clock
    set_clock(state, state.clock)

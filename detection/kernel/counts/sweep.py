"""Keeps a board's memory bounded: drops what has aged out, and renumbers the rest in place."""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner
from detection.jit.tables import NONE, Keyed, Row, Table, append_bytes, index
from detection.kernel.counts.log import is_recent
from detection.kernel.memory import IN_DAILY_BURST, IN_EXCESS, IS_TERM, Memory
from detection.records import DAY

# Each is several times what a board of 100,000 posts a day needs.
MAX_FEATURES = 2_000_000
MAX_THREADS = 2_000_000
MAX_POST_IDS = 16_000_000
MAX_LOGGED_POSTS = 1_000_000
MAX_LOGGED_TOKENS = 30_000_000
MAX_TEXT_BYTES = 300_000_000

# After the span, a feature is worth keeping only while its month's count says more than "seen once".
_RARE = 0.8


@inner
def is_overfull(memory: Memory, share: float) -> bool:
    return bool(
        memory.features.size[0] > share * MAX_FEATURES
        or memory.threads.size[0] > share * MAX_THREADS
        or memory.post_ids.size[0] > share * MAX_POST_IDS
        or memory.posts.size[0] > share * MAX_LOGGED_POSTS
        or memory.tokens.size[0] > share * MAX_LOGGED_TOKENS
        or memory.texts.size[0] + memory.spellings.size[0] > share * MAX_TEXT_BYTES
    )


@compiled
def sweep(memory: Memory, window: float, span: int, retention: int) -> int:
    """Drops what is too old or too rare. Returns how many more rows had to go to stay within the limits."""
    state, posts = memory.state[0], memory.posts.rows
    old_posts = 0
    while old_posts < memory.posts.size[0] and posts[old_posts].at < state.clock - window:
        if is_recent(memory, old_posts) and state.clock - posts[old_posts].at < retention * DAY:
            break
        old_posts += 1
    _drop(memory, old_posts, span, retention, _RARE)
    evicted, rare = 0, _RARE
    while is_overfull(memory, 0.75):
        before = (
            memory.features.size[0] + memory.threads.size[0] + memory.post_ids.size[0] + memory.posts.size[0]
        )
        retention, rare = retention * 3 // 4, rare * 2
        _drop(memory, (memory.posts.size[0] + 1) // 2, -1, retention if rare < 1e6 else -1, rare)
        evicted += before - (
            memory.features.size[0] + memory.threads.size[0] + memory.post_ids.size[0] + memory.posts.size[0]
        )
    state.kept_posts, state.swept_on = memory.posts.size[0], state.today
    return evicted


@compiled
def _drop(memory: Memory, old_posts: int, span: int, retention: int, rare: float) -> None:
    state = memory.state[0]
    _cut_log(memory, old_posts)
    features, threads, posts = memory.features.rows, memory.threads.rows, memory.posts.rows

    keep = np.empty(memory.features.size[0], np.bool_)
    for row in range(len(keep)):
        idle = state.today - features[row].last_day
        is_known = idle <= span or features[row].month >= rare * state.use.month
        is_in_use = features[row].latest != NONE or features[row].flags & (IN_EXCESS | IN_DAILY_BURST)
        keep[row] = is_in_use or (is_known and idle <= retention)
    for post in posts[: memory.posts.size[0]]:
        keep[post.author] = True
    for weight in memory.signatures.rows[: memory.signatures.size[0]]:
        keep[weight.feature] = True
    feature_rows = _compact(memory.features, keep)
    _compact_spellings(memory)

    keep = np.empty(memory.threads.size[0], np.bool_)
    for row in range(len(keep)):
        keep[row] = threads[row].latest != NONE or state.today - threads[row].last_day <= retention
    thread_rows = _compact(memory.threads, keep)

    keep = np.empty(memory.post_ids.size[0], np.bool_)
    for row in range(len(keep)):
        keep[row] = state.today - memory.post_ids.rows[row].day <= retention
    _compact(memory.post_ids, keep)

    for post in posts[: memory.posts.size[0]]:
        post.author, post.voice, post.thread = (
            feature_rows[post.author],
            feature_rows[post.voice],
            thread_rows[post.thread],
        )
    for visit in memory.visits.rows[: memory.visits.size[0]]:
        visit.thread = thread_rows[visit.thread]
        visit.feature = NONE if visit.thread == NONE else visit.feature
    _renumber(memory.tokens, feature_rows)
    _renumber(memory.signatures, feature_rows)
    _renumber(memory.segments, feature_rows)
    _renumber(memory.tallies, feature_rows)
    _renumber(memory.visits, feature_rows)


@inner
def _shifted(link: int, by: int) -> int:
    return max(NONE, link - by)


@inner
def _drop_front(of: Table, count: int) -> None:
    of.size[0] -= count
    for row in range(of.size[0]):
        of.rows[row] = of.rows[row + count]


@inner
def _cut_log(memory: Memory, posts: int) -> None:
    if posts:
        memory.state[0].swept_until = memory.posts.rows[posts - 1].at
    is_all = posts == memory.posts.size[0]
    tokens = memory.tokens.size[0] if is_all else memory.posts.rows[posts].first_token
    texts = memory.texts.size[0] if is_all else memory.posts.rows[posts].text
    weights = memory.signatures.size[0]
    for thread in memory.threads.rows[: memory.threads.size[0]]:
        thread.opening, thread.latest = _shifted(thread.opening, posts), _shifted(thread.latest, posts)
        thread.signature_length *= thread.opening != NONE
        if thread.signature_length:
            weights = min(weights, thread.signature)
    for thread in memory.threads.rows[: memory.threads.size[0]]:
        thread.signature = max(0, thread.signature - weights)
    _drop_front(memory.posts, posts)
    _drop_front(memory.meanings, posts)
    _drop_front(memory.tokens, tokens)
    _drop_front(memory.texts, texts)
    _drop_front(memory.signatures, weights)
    memory.state[0].swept_posts += posts
    for post in memory.posts.rows[: memory.posts.size[0]]:
        post.first_token, post.text = post.first_token - tokens, post.text - texts
        post.previous_of_voice = _shifted(post.previous_of_voice, posts)
        post.previous_in_thread = _shifted(post.previous_in_thread, posts)
    for token in memory.tokens.rows[: memory.tokens.size[0]]:
        token.post, token.previous = token.post - posts, _shifted(token.previous, tokens)
    for feature in memory.features.rows[: memory.features.size[0]]:
        feature.latest = _shifted(feature.latest, tokens if feature.flags & IS_TERM else posts)


@compiled
def _compact(of: Keyed, keep: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Keeps the marked rows, and returns each old row's new number or NONE."""
    new_rows, keys, size = np.empty(len(keep), np.int32), np.empty(len(keep), np.uint64), 0
    for row in range(len(keep)):
        new_rows[row] = size if keep[row] else NONE
        if keep[row]:
            of.rows[size] = of.rows[row]
            keys[size] = of.rows[size].key
            size += 1
    if size < len(keep):
        # `intern` counts on unused rows being zero.
        of.rows[size : len(keep)].view(np.uint8)[:] = 0
        of.size[0] = size
        index(of.slots, keys[:size])
    return new_rows


@compiled
def _compact_spellings(memory: Memory) -> None:
    old = memory.spellings.rows[: memory.spellings.size[0]].copy()
    memory.spellings.size[0] = 0
    for feature in memory.features.rows[: memory.features.size[0]]:
        end = feature.spelling + feature.spelling_length
        feature.spelling = append_bytes(memory.spellings, old, feature.spelling, end)


@inner
def _renumber(of: Table, feature_rows: NDArray[np.int32]) -> None:
    """Renumbers the rows' features, and drops the rows whose feature is gone."""
    size = 0
    for row in range(of.size[0]):
        entry: Row = of.rows[row]
        if entry.feature != NONE and feature_rows[entry.feature] != NONE:
            entry.feature = feature_rows[entry.feature]
            of.rows[size] = entry
            size += 1
    of.size[0] = size

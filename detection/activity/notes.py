"""A note on each post, copied from the batch while the post is still split.

A note is a POST row, the post's head, the number of its first terms, and for each term four bytes of its
key, the length of its spelling and the spelling. Notes lie end to end, so that a store can append them.
"""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner
from detection.jit.keys import Key
from detection.jit.tables import Row
from detection.kernel.counts.daily import field_key, has_field
from detection.text.cleaning import whole_characters
from detection.text.reader import PROBLEM, PROTEST, REPORT, WHOLE
from detection.text.scanning import Bytes, has_question_mark
from detection.text.splitter import AUTHOR, ID, THREAD_ID, TITLE, URL, SplitPosts

# `thread` and `author` are keys of names, or 0 for none. `report` is the reader's score in per cent.
POST = np.dtype(
    [("at", "<u4"), ("thread", "<u8"), ("author", "<u8"), ("flags", "u1"), ("report", "u1"), ("head", "<u2")]
)
# NAMES_THREAD: its id is its thread's. ASKS: it has a title, and a question mark somewhere.
TITLED, NAMES_THREAD, ASKS, COMPLAINS = 1, 2, 4, 8
# A head is a post's id, thread id, URL, and title or else first words. UTF-8 never has this byte.
SEPARATOR = 0xFF

_ROW_BYTES = POST.itemsize
_TEXT_BYTES, _MAX_NAME_BYTES, _MAX_TERMS = 200, 2048, 40


@compiled
def write_notes(batch: SplitPosts, first: int, end: int, since: float, until: float) -> tuple[Bytes, int]:
    """The notes on the posts from `first` that the board has taken, and the number of the next post.

    It stops early at a post whose date is not between `since` and `until`.
    """
    stop, room = first, 0
    while stop < end and (since <= batch.posts[stop].created_at < until or not batch.posts[stop].is_taken):
        post = batch.posts[stop]
        room += _ROW_BYTES + _TEXT_BYTES + 4 + batch.bounds[stop, TITLE] - batch.bounds[stop, ID]
        # Overlapping pairs of Chinese characters spell some bytes twice.
        room += 5 * _MAX_TERMS + 3 * (post.head_end - post.title_start + _TEXT_BYTES)
        stop += 1
    out, to = np.empty(room, np.uint8), 0
    for number in range(first, stop):
        if batch.posts[number].is_taken:
            to = _write_terms(batch, batch.posts[number], out, _write_post(batch, number, out, to))
    return out[:to], stop


@inner
def _write_post(batch: SplitPosts, number: int, out: Bytes, start: int) -> int:
    post, to = batch.posts[number], start + _ROW_BYTES
    for field in (ID, THREAD_ID, URL):
        first, end = batch.bounds[number, field], batch.bounds[number, field + 1]
        to = _copy(batch.raw, first, end if end - first <= _MAX_NAME_BYTES else first, out, to)
        to = _put(SEPARATOR, 1, out, to)
    end = post.body_start if post.body_start > post.title_start else post.body_end
    if end - post.title_start > _TEXT_BYTES:
        end = whole_characters(batch.prose, post.title_start, post.title_start + _TEXT_BYTES)
    to = _copy(batch.prose, post.title_start, end, out, to)

    is_titled, own = has_field(batch, number, TITLE), field_key(batch, number, ID)
    thread, flags = own if is_titled else np.uint64(0), TITLED * is_titled
    if has_field(batch, number, THREAD_ID):
        thread = field_key(batch, number, THREAD_ID)
    flags |= NAMES_THREAD * (thread == own)
    author = field_key(batch, number, AUTHOR) if has_field(batch, number, AUTHOR) else np.uint64(0)
    scores = post.scores[WHOLE]
    flags |= COMPLAINS * (scores[REPORT] + scores[PROBLEM] + scores[PROTEST] >= 0.5)
    flags |= ASKS * (is_titled and has_question_mark(batch.prose, post.title_start, post.body_end))
    at = _put(int(max(post.created_at, 0.0)), 4, out, start)
    at = _put(author, 8, out, _put(thread, 8, out, at))
    at = _put(int(100 * scores[REPORT]), 1, out, _put(flags, 1, out, at))
    _put(to - start - _ROW_BYTES, 2, out, at)
    return to


@inner
def _write_terms(batch: SplitPosts, post: Row, out: Bytes, start: int) -> int:
    to, count = start + 1, 0
    for place in range(post.first_term, min(post.end_term, post.first_term + _MAX_TERMS)):
        term = batch.terms[place]
        if term.in_head:
            to = _put(term.end - term.start, 1, out, _put(term.key ^ term.key >> np.uint64(32), 4, out, to))
            to, count = _copy(batch.prose, term.start, term.end, out, to), count + 1
    out[start] = count
    return to


@compiled
def read_notes(notes: Bytes) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.int64]]:
    """Where each note starts; and for each term its key above the place of its spelling, and its note."""
    starts = np.empty(len(notes) // _ROW_BYTES, np.int64)
    terms, owners = np.empty(len(notes) // 6, np.uint64), np.empty(len(notes) // 6, np.int64)
    at = posts = count = 0
    while at < len(notes):
        starts[posts] = at
        at += _ROW_BYTES + int(_get(notes, at + _ROW_BYTES - 2, 2)) + 1
        for _ in range(notes[at - 1]):
            terms[count], owners[count] = _get(notes, at, 4) << np.uint64(32) | np.uint64(at + 5), posts
            at, count = at + 5 + notes[at + 4], count + 1
        posts += 1
    return starts[:posts], terms[:count], owners[:count]


@compiled
def gathered(source: Bytes, starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> Bytes:
    """These stretches, end to end."""
    size = 0
    for length in lengths:
        size += length
    out, to = np.empty(size, np.uint8), 0
    for number in range(len(starts)):
        to = _copy(source, starts[number], starts[number] + lengths[number], out, to)
    return out


@inner
def _copy(source: Bytes, start: int, end: int, out: Bytes, to: int) -> int:
    for offset in range(end - start):
        out[np.uint64(to + offset)] = source[np.uint64(start + offset)]
    return to + end - start


@inner
def _put(value: Key, size: int, out: Bytes, to: int) -> int:
    for place in range(size):
        out[np.uint64(to + place)] = np.uint64(value) >> np.uint64(8 * place) & np.uint64(0xFF)
    return to + size


@inner
def _get(source: Bytes, at: int, size: int) -> Key:
    value = np.uint64(0)
    for place in range(size):
        value |= np.uint64(source[np.uint64(at + place)]) << np.uint64(8 * place)
    return value

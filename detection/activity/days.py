"""Condenses the notes on a day's posts to what is kept of the day."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.activity.notes import POST, SEPARATOR, TITLED, gathered, read_notes
from detection.jit.keys import name_keys
from detection.jit.tables import Rows
from detection.text.scanning import Bytes

# `uses` is the lesser of the term's authors and threads. `spelling` is the length of its spelling, which is
# kept only from two uses on, so that no word of one person's is.
WORD = np.dtype([("key", "<u4"), ("uses", "<u2"), ("spelling", "u1")])
# So many of a day's likeliest reports of trouble keep their heads.
REPORTS_A_DAY, LEAST_REPORT = 3, 50

_HALF = np.uint64(32)
_LOW = np.uint64(0xFFFF_FFFF)


class Day(NamedTuple):
    """POST rows and the heads that they give a length, WORD rows and their spellings.

    Each part can be appended to the same part of the same day.
    """

    posts: bytes = b""
    heads: bytes = b""
    words: bytes = b""
    spellings: bytes = b""


class Head(NamedTuple):
    post_id: str
    thread_id: str
    url: str
    text: str


def condensed(notes: bytes) -> Day:
    source = np.frombuffer(notes, np.uint8)
    starts, terms, owners = read_notes(source)
    posts = gathered(source, starts, np.full(len(starts), POST.itemsize)).view(POST)
    posts["head"] *= _shown(posts)
    heads = gathered(source, starts + POST.itemsize, posts["head"].astype(np.int64))
    return Day(posts.tobytes(), heads.tobytes(), *_words(source, posts, terms, owners))


def read_head(head: bytes) -> Head | None:
    """None if it was erased."""
    fields = head.split(bytes([SEPARATOR]))
    return Head(*[field.decode(errors="replace") for field in fields]) if len(fields) == 4 else None


def without(day: Day, authors: Collection[str]) -> Day:
    """Of their posts only the times stay, as in the journal."""
    posts, heads = np.frombuffer(day.posts, POST).copy(), np.frombuffer(day.heads, np.uint8).copy()
    is_theirs = np.isin(posts["author"], name_keys(authors))
    # The lengths stay, since a reader may hold the rows while it asks for the heads.
    heads[np.repeat(is_theirs, posts["head"])] = 0
    for field in "thread", "author", "flags", "report":
        posts[field][is_theirs] = 0
    return day._replace(posts=posts.tobytes(), heads=heads.tobytes())


def voices(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The keys of authors or threads, where a post that has none counts as one of its own."""
    return np.where(keys > 0, keys, np.arange(len(keys), dtype=np.uint64))


def _shown(posts: Rows) -> NDArray[np.bool_]:
    """Whose heads a summary may need: each thread's first post and first title, and the likeliest reports."""
    is_shown = np.zeros(len(posts), np.bool_)
    order = np.argsort(posts["at"], kind="stable")
    for some in order[posts["thread"][order] > 0], order[posts["flags"][order] & TITLED > 0]:
        is_shown[some[np.unique(posts["thread"][some], return_index=True)[1]]] = True
    reports = order[np.argsort(~posts["report"][order], kind="stable")[:REPORTS_A_DAY]]
    is_shown[reports[posts["report"][reports] >= LEAST_REPORT]] = True
    return is_shown


def _words(
    source: Bytes, posts: Rows, terms: NDArray[np.uint64], owners: NDArray[np.int64]
) -> tuple[bytes, bytes]:
    if not len(terms):
        return b"", b""
    keys, ordered = terms & ~_LOW, np.sort(terms)
    firsts = np.flatnonzero(_is_new(ordered >> _HALF))
    authors, threads = (
        np.add.reduceat(
            _is_new(np.sort(keys | (voices(posts[field]) & _LOW)[owners])), firsts, dtype=np.int64
        )
        for field in ("author", "thread")
    )
    words, places = np.empty(len(firsts), WORD), (ordered[firsts] & _LOW).astype(np.int64)
    words["key"], words["uses"] = ordered[firsts] >> _HALF, np.minimum(np.minimum(authors, threads), 0xFFFF)
    words["spelling"] = source[places - 1] * (words["uses"] > 1)
    return words.tobytes(), gathered(source, places, words["spelling"].astype(np.int64)).tobytes()


def _is_new(ordered: NDArray[np.uint64]) -> NDArray[np.bool_]:
    is_new = np.empty(len(ordered), np.bool_)
    is_new[0], is_new[1:] = True, ordered[1:] != ordered[:-1]
    return is_new

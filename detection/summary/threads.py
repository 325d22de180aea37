"""Which threads were busiest, and which still wait for an answer."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.activity.days import voices
from detection.activity.notes import ASKS, COMPLAINS, NAMES_THREAD, TITLED
from detection.summary.posts import Numbers, Posts

MAX_BUSIEST, MAX_WAITING = 10, 50


class Pick(NamedTuple):
    """A thread by the numbers of its posts. Its opening and its first titled post are -1 if they are not there."""

    key: int
    opening: int
    titled: int
    first: int
    last: int
    post_count: int
    author_count: int


class Threads:
    def __init__(self, posts: Posts, first_of_period: int) -> None:
        self._posts, self._first_of_period = posts, first_of_period
        self._numbers = np.flatnonzero(posts.thread)
        self._keys, self._thread_of = np.unique(posts.thread[self._numbers], return_inverse=True)
        self._firsts = self._earliest(np.ones(len(self._numbers), np.bool_))
        self._lasts = np.zeros(len(self._keys), np.intp)
        np.maximum.at(self._lasts, self._thread_of, self._numbers)
        flags = posts.flags[self._numbers]
        self._titled = self._earliest(flags & TITLED > 0)
        # Some forums repeat the title on replies. Where ids tell which post opens a thread, only they do.
        is_named = flags & NAMES_THREAD > 0
        self._openings = (
            self._earliest(is_named)
            if is_named.any()
            else np.where(self._titled == self._firsts, self._titled, -1)
        )
        self._sizes = np.bincount(self._thread_of, minlength=len(self._keys))
        is_reply = (self._numbers != self._openings[self._thread_of]) & ~(
            (flags & TITLED > 0) & (self._sizes == 1)[self._thread_of]
        )
        self.has_replies = bool(is_reply.any())

    def busiest(self) -> list[Pick]:
        """By their authors in the period, then by their posts."""
        if not self.has_replies:
            return []
        start = self._numbers.searchsorted(self._first_of_period)
        threads, authors = self._thread_of[start:], voices(self._posts.author[self._numbers[start:]])
        posts = np.bincount(threads, minlength=len(self._keys))
        people = np.unique(authors, return_inverse=True)[1]
        pairs = np.sort(threads * len(threads) + people)
        counts = np.bincount(
            pairs[np.diff(pairs, prepend=-1) > 0] // max(len(threads), 1), minlength=len(self._keys)
        )
        active = np.flatnonzero(posts)
        best = active[np.lexsort((self._firsts[active], -posts[active], -counts[active]))[:MAX_BUSIEST]]
        return self._picks(best, posts[best], counts[best])

    def waiting(self, followed: Collection[int]) -> tuple[list[Pick], int, int]:
        """The most pressing, how many there are, and how many of them were opened in the period.

        First come those with a followed word; then those opened or bumped in the period, the oldest first;
        then the others, the newest first. Within each, those that seek help lead.
        """
        if not self.has_replies:
            return [], 0, 0
        posts, openings = self._posts, self._openings[self._thread_of]
        authors = posts.author[self._numbers]
        is_answer = (self._numbers != openings) & ((authors != posts.author[openings]) | (authors == 0))
        answers = np.bincount(self._thread_of[is_answer], minlength=len(self._keys))
        waiting = np.flatnonzero((self._openings >= 0) & (answers == 0))
        opened = self._openings[waiting]
        is_active = self._lasts[waiting] >= self._first_of_period
        is_followed = np.isin(self._keys[waiting], np.array(list(followed), np.uint64))
        seeks_help = posts.flags[opened] & (ASKS | COMPLAINS) > 0
        order = np.lexsort((np.where(is_active, opened, -opened), ~seeks_help, ~is_active, ~is_followed))
        best = waiting[order[:MAX_WAITING]]
        new = int(np.count_nonzero(opened >= self._first_of_period))
        return self._picks(best, self._sizes[best], np.ones(len(best), np.intp)), len(waiting), new

    def _earliest(self, is_wanted: NDArray[np.bool_]) -> Numbers:
        """Each thread's first such post, or -1."""
        none = len(self._posts.at)
        firsts = np.full(len(self._keys), none)
        np.minimum.at(firsts, self._thread_of[is_wanted], self._numbers[is_wanted])
        return np.where(firsts < none, firsts, -1)

    def _picks(self, threads: Numbers, post_counts: Numbers, author_counts: Numbers) -> list[Pick]:
        own = [
            column[threads]
            for column in (self._keys, self._openings, self._titled, self._firsts, self._lasts)
        ]
        return list(map(Pick, *(column.tolist() for column in (*own, post_counts, author_counts))))

"""Which threads were busiest, and which still wait for an answer."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.activity.days import voices
from detection.activity.notes import ASKS, COMPLAINS, NAMES_THREAD, TITLED
from detection.arrays import Integers
from detection.summary.posts import Posts

MAX_BUSIEST, MAX_WAITING = 10, 50
# Someone with this many answers is taken for staff, whose threads are mostly announcements.
_REGULAR_ANSWERS = 5


class ShownThread(NamedTuple):
    """A thread by the numbers of its posts. `titled` is the first with a title, or -1."""

    key: int
    first: int
    titled: int
    last: int
    # Whether its first known post opens it, rather than replies to one that is not kept.
    has_opening: bool
    post_count: int
    author_count: int
    seeks_help: bool


class Unanswered(NamedTuple):
    """The most pressing of the threads that wait, their number, and how many were opened in the period."""

    picks: list[ShownThread]
    length: int
    new: int


class Threads:
    def __init__(self, posts: Posts, first_of_period: int) -> None:
        self._posts, self._first_of_period = posts, first_of_period
        self._numbers = numbers = np.flatnonzero(posts.thread)
        self._keys, self._thread_of = np.unique(posts.thread[numbers], return_inverse=True)
        self._sizes = self._count(self._thread_of)
        self.has_replies = bool((self._sizes > 1).any())
        self._firsts, self._titled = np.full((2, len(self._keys)), len(posts.at))
        self._lasts = np.zeros(len(self._keys), np.intp)
        has_title = posts.flags[numbers] & TITLED > 0
        np.minimum.at(self._firsts, self._thread_of, numbers)
        np.maximum.at(self._lasts, self._thread_of, numbers)
        np.minimum.at(self._titled, self._thread_of[has_title], numbers[has_title])
        self._titled[self._titled == len(posts.at)] = -1
        is_named, is_titled = (posts.flags[self._firsts] & flag > 0 for flag in (NAMES_THREAD, TITLED))
        # Some forums repeat the title on replies. Where ids tell which post opens a thread, only they do.
        self._has_opening = is_named if 2 * is_named.sum() > is_titled.sum() else is_titled

    def busiest(self) -> list[ShownThread]:
        """By their authors in the period, then by their posts."""
        start = self._numbers.searchsorted(self._first_of_period)
        if not self.has_replies or start == len(self._numbers):
            return []
        threads, authors = self._thread_of[start:], voices(self._posts.author[self._numbers[start:]])
        pairs = np.sort(threads * len(threads) + np.unique(authors, return_inverse=True)[1])
        posts, people = (
            self._count(threads),
            self._count(pairs[np.diff(pairs, prepend=-1) > 0] // len(threads)),
        )
        active = np.flatnonzero(posts)
        best = active[np.lexsort((self._firsts[active], -posts[active], -people[active]))[:MAX_BUSIEST]]
        return self._picks(best, posts[best], people[best], np.zeros(len(best), np.bool_))

    def waiting(self, followed: Collection[int]) -> Unanswered:
        """Threads with a followed word lead, then those that seek help.

        Of these, the ones opened or bumped in the period lead, oldest first. The rest follow, newest first.
        """
        if not self.has_replies:
            return Unanswered([], 0, 0)
        posts, firsts = self._posts, self._firsts[self._thread_of]
        authors = posts.author[self._numbers]
        is_answer = (self._numbers != firsts) & ((authors != posts.author[firsts]) | (authors == 0))
        waiting = np.flatnonzero(self._has_opening & (self._count(self._thread_of[is_answer]) == 0))
        opened, answerers = self._firsts[waiting], np.sort(authors[is_answer & (authors > 0)])
        askers, flags = posts.author[opened], posts.flags[opened]
        answers = answerers.searchsorted(askers, "right") - answerers.searchsorted(askers)
        seeks_help = (answers < _REGULAR_ANSWERS) | (flags & ASKS > 0)
        is_active = self._lasts[waiting] >= self._first_of_period
        is_followed = np.isin(self._keys[waiting], np.array(list(followed), np.uint64))
        is_vague = flags & (ASKS | COMPLAINS) == 0
        ranks = np.where(is_active, opened, -opened), is_vague, ~is_active, ~seeks_help, ~is_followed
        order = np.lexsort(ranks)[:MAX_WAITING]
        best = waiting[order]
        picks = self._picks(best, self._sizes[best], np.ones(len(best), np.intp), seeks_help[order])
        return Unanswered(picks, len(waiting), int(np.count_nonzero(opened >= self._first_of_period)))

    def _count(self, threads: Integers) -> Integers:
        return np.bincount(threads, minlength=len(self._keys))

    def _picks(self, threads: Integers, *more: NDArray[np.generic]) -> list[ShownThread]:
        own = self._keys, self._firsts, self._titled, self._lasts, self._has_opening
        columns = *(column[threads] for column in own), *more
        return list(map(ShownThread, *(column.tolist() for column in columns)))

"""Threads for posts that name none, on a board that repeats a thread's title on its replies.

Elsewhere, many people who choose the same title are news. What tells the two apart is how many different
long titles come again: most threads get a reply, while few reviews or links share a whole sentence.
After the board's warm-up that has to hold on several days, so that no flood can pass for it.
"""

from collections.abc import MutableSequence, Sequence
from typing import Any
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from detection.kernel.counts.heat import WARM_UP
from detection.records import DAY, Post

# Unless titles seem to repeat, only the first posts of each period are read.
STUDIED_POSTS, PERIOD_POSTS = 200, 4000
# In UTF-8, so that about seven Chinese characters will do.
LONG_TITLE_BYTES = 20
# Titles repeat once this many long ones have, and this share of them. They stop at half of that share.
LEAST_REPEATED, REPEATED_SHARE = 5, 1 / 3
LEAST_DAYS, WITHIN_DAYS = 4, 30
# A short title such as "Site down" may well be chosen anew.
SHORT_TITLE_DAYS = 30
# Beyond the recent ones, only long titles are remembered, in four bytes each.
RECENT_TITLES, OLDER_TITLES = 500, 25_000


class _Thread(Struct, array_like=True, gc=False):
    # Tells apart the threads that have had a short title. It is 0 for a long one.
    first_day: int
    last_day: int
    # A digest of the first post's id, so that a post sent twice is no reply. 0 once there is a reply.
    unanswered: int


class Titles(Struct, omit_defaults=True):
    are_repeated: bool = False
    # Of the recent long titles: how many there were, and how many came again.
    different: int = 0
    repeated: int = 0
    # The day of the board's first post, and those on which enough titles have come again.
    first_day: int = 0
    days: list[int] = []
    # By the digest of the title, the least recently used first.
    threads: dict[int, _Thread] = {}
    older: bytes = b""

    def join(self, records: MutableSequence[Any], places: Sequence[int], count: int) -> None:
        """`count` posts came before those at `places`."""
        if places and not count:
            self.first_day = int(records[places[0]].created_at // DAY)
        index = 0
        while index < len(places):
            phase = (count + index) % PERIOD_POSTS
            if phase >= STUDIED_POSTS and not self._are_enough_repeated():
                self.threads, self.older, self.days, self.different, self.repeated = {}, b"", [], 0, 0
                index += PERIOD_POSTS - phase
                continue
            post = records[places[index]]
            if post.title and post.thread_id in ("", post.id):
                records[places[index]] = self._in_thread(post)
            index += 1

    def _in_thread(self, post: Post) -> Post:
        title, day, post_key = _plain(post.title), int(post.created_at // DAY), crc32(_plain(post.id)) or 1
        # A reply's title may have a prefix, such as "Re: ".
        if (bare := title.partition(b": ")[2]) and not self._knows(crc32(title)) and self._knows(crc32(bare)):
            title = bare
        key, is_long = crc32(title), len(title) >= LONG_TITLE_BYTES
        known = self.threads.pop(key, _Thread(0, day, 0)) if self._knows(key) else None
        if known and not is_long and day - known.last_day > SHORT_TITLE_DAYS:
            known = None
        thread = self.threads[key] = known or _Thread(0 if is_long else day, day, post_key)
        thread.last_day = day
        if len(self.threads) > RECENT_TITLES:
            self._retire(next(iter(self.threads)))
        is_first_reply = thread.unanswered not in (0, post_key)
        if is_first_reply:
            thread.unanswered = 0
        if is_long and (is_first_reply or not known):
            self._count(is_first_reply, day)
        if not self.are_repeated:
            return post
        return replace(post, thread_id=f"{key:08x}-{thread.first_day}", title="" if known else post.title)

    def _knows(self, key: int) -> bool:
        return key in self.threads or key.to_bytes(4) in self.older

    def _retire(self, key: int) -> None:
        if not self.threads.pop(key).first_day:
            self.older = self.older[-4 * (OLDER_TITLES - 1) :] + key.to_bytes(4)

    def _count(self, is_repeat: bool, day: int) -> None:
        self.different, self.repeated = self.different + (not is_repeat), self.repeated + is_repeat
        if self.different > STUDIED_POSTS:
            self.different, self.repeated = self.different // 2, self.repeated // 2
        if not self._are_enough_repeated():
            self.are_repeated, self.days = False, []
        elif is_repeat and not self.are_repeated:
            self.days = [*(other for other in self.days if 0 < abs(day - other) <= WITHIN_DAYS), day]
            self.are_repeated = len(self.days) == LEAST_DAYS or (day - self.first_day + 1) * DAY <= WARM_UP

    def _are_enough_repeated(self) -> bool:
        share = REPEATED_SHARE / 2 if self.are_repeated else REPEATED_SHARE
        return self.repeated >= max(LEAST_REPEATED, share * self.different)


def _plain(words: str) -> bytes:
    return words.strip().encode(errors="replace")

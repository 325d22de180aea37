"""When a destination is told of followed words. Pure.

A few messages go at once. After those, mentions are gathered, and there is one message in ten minutes.
"""

import math

from msgspec import Struct

from agents.notifier.choosing import Audience
from agents.notifier.freshness import Freshness
from agents.notifier.rules import PAGE_WITHIN
from detection.jit.keys import name_key
from detection.messages import Mention
from streams.sinks import mention_wording
from streams.sinks.notification import Notification, Use

AT_ONCE, GATHER_SECONDS = 3, 600.0
# Further uses of a word are only counted, so that a common word crowds out no rare one.
MOST_OF_A_WORD = 20


class WaitingMention(Struct, gc=False):
    use: Use
    # The key of its author's name, by which `forget` finds it.
    author: int


class Gathered(Struct):
    """What is stored for a destination, so a new field needs a default."""

    # By mention id, when it became news. An id goes once that is too long ago for a repeat to be told.
    taken: dict[str, float] = {}
    waiting: list[WaitingMention] = []
    # By word, the uses that are only counted.
    more: dict[str, int] = {}
    # A leaky bucket, which limits the rate: each message moves this time on by GATHER_SECONDS.
    busy_until: float = 0.0

    @property
    def next_due(self) -> float:
        return self.busy_until - (AT_ONCE - 1) * GATHER_SECONDS if self.waiting else math.inf

    def take(self, mention: Mention, fresh: Freshness, audience: Audience) -> None:
        """History is left to the digest. A mention that is taken twice counts once."""
        if fresh.age > PAGE_WITHIN or mention.mention_id in self.taken:
            return
        self.taken[mention.mention_id] = fresh.since
        if not audience.wants_mention(mention.board, mention.term):
            return
        if sum(one.use.term == mention.term for one in self.waiting) < MOST_OF_A_WORD:
            self.waiting.append(
                WaitingMention(mention_wording.use_of(mention), name_key(mention.author or ""))
            )
        else:
            self.more[mention.term] = self.more.get(mention.term, 0) + 1

    def forget(self, board: str, author: str) -> None:
        """With no author, the whole board."""
        self.waiting = [
            one
            for one in self.waiting
            if one.use.board != board or (author and one.author != name_key(author))
        ]

    def release(self, now: float, audience: Audience) -> Notification | None:
        self.taken = {key: since for key, since in self.taken.items() if now - since <= 2 * PAGE_WITHIN}
        if now < self.next_due:
            return None
        uses = [one.use for one in self.waiting if audience.wants_mention(one.use.board, one.use.term)]
        more, self.waiting, self.more = self.more, [], {}
        if not uses:
            return None
        self.busy_until = max(self.busy_until, now) + GATHER_SECONDS
        return mention_wording.mentions(uses, more)

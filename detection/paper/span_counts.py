"""All that Chen's lists need of one board over a span of any length: who and what each post counts for.

A running board keeps only its last few days, so this counts the posts again, with the same code.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from detection.jit.compiled import compiled, inner
from detection.jit.keys import name_key
from detection.jit.tables import NONE, Rows, Table, append, intern, reserve, table, used
from detection.kernel.counts.daily import Weights, count_author, count_terms, enter_thread, field_key
from detection.kernel.ledger import Ledger
from detection.kernel.memory import LATE, Memory, empty_memory
from detection.records import Post
from detection.settings import BoardSettings
from detection.text import pack
from detection.text.splitter import ID, POSTS_AT_ONCE, TITLE, SplitPosts, Splitter

# A post's weighted count for one of its terms, or for its author.
USE = np.dtype([("feature", "i4"), ("post", "i4"), ("count", "u4")])
# A post without a thread has NONE.
COUNTED_POST = np.dtype([("created_at", "f8"), ("thread", "i4")])


class SpanCounts:
    """Posts before `since` count for nothing, but tell duplicates, and which threads are already open."""

    def __init__(self, board: str, settings: BoardSettings, splitter: Splitter, since: float = -inf) -> None:
        self.ledger = Ledger(board, settings, empty_memory())
        self.posts = table(COUNTED_POST)
        self._uses = table(USE)
        self._splitter = splitter
        self._since = since
        # By the key of an author, how many posts had been counted when they were forgotten.
        self._forgotten: dict[int, int] = {}

    def add(self, posts: Sequence[Post]) -> None:
        for start in range(0, len(posts), POSTS_AT_ONCE):
            self._add(self._splitter.split(pack(posts[start : start + POSTS_AT_ONCE])))

    def forget(self, author: str) -> None:
        self._forgotten[name_key(author)] = int(self.posts.size[0])

    def uses(self) -> Rows:
        uses, keys = used(self._uses), used(self.ledger.memory.features)["key"]
        if not self._forgotten:
            return uses
        first_post = np.array([self._forgotten.get(key, 0) for key in keys.tolist()], np.int32)
        kept: Rows = uses[uses["post"] >= first_post[uses["feature"]]]
        return kept

    def _add(self, batch: SplitPosts) -> None:
        posts, terms = len(batch.posts), int(batch.posts["end_term"][-1])
        names = int((batch.bounds[:, TITLE] - batch.bounds[:, ID]).sum())
        # Overlapping pairs of Chinese characters spell some bytes twice.
        spellings = 2 * len(batch.prose) + names
        self.ledger.make_room(
            {"features": terms + posts, "threads": posts, "post_ids": posts, "spellings": spellings}
        )
        self.posts, self._uses = reserve(self.posts, posts), reserve(self._uses, terms + posts)
        found = np.empty(terms, np.int64)
        memory = self.ledger.memory
        _count(memory, batch, self.ledger.weights, self._since, self.posts, self._uses, found, table(LATE))


@compiled
def _count(
    memory: Memory,
    batch: SplitPosts,
    weights: Weights,
    since: float,
    posts: Table,
    uses: Table,
    found: Rows,
    late: Table,
) -> None:
    # No post is late, so every count goes to its feature's `today`, from where it is taken at once.
    memory.state[0].midnight = -inf
    for number in range(len(batch.posts)):
        if not intern(memory.post_ids, field_key(batch, number, ID))[1]:
            continue
        post, row = batch.posts[number], NONE
        thread, opens = enter_thread(memory, batch, number)
        if post.created_at >= since:
            row = append(posts)
            posts.rows[row].created_at = post.created_at
            posts.rows[row].thread = thread if memory.threads.rows[thread].key else NONE
            count_terms(memory, batch, number, opens, weights, found, late)
            for feature in found[: post.end_term - post.first_term]:
                if feature != NONE:
                    _add_use(memory, uses, feature, row)
            _add_use(memory, uses, count_author(memory, batch, number, opens, weights, late), row)


@inner
def _add_use(memory: Memory, uses: Table, feature: int, post: int) -> None:
    use = uses.rows[append(uses)]
    use.feature, use.post, use.count = feature, post, memory.features.rows[feature].today
    memory.features.rows[feature].today = 0

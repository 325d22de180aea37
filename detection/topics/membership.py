"""Which posts belong to which topic.

A method chooses some posts for a topic, and others join it by their thread or their words (see
`kernel.joining`). Under the live method a post has at most one topic: one that has only joined can be chosen
for another, and a chosen one stays.
"""

from collections import defaultdict
from collections.abc import Iterable
from math import exp, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.jit.compiled import compiled
from detection.jit.tables import NONE, Rows, keyed, reserve, used
from detection.kernel.counts.order import SLACK
from detection.kernel.joining import (
    CLOSED,
    NOBODY,
    TERM,
    THREAD,
    TOPIC,
    OpenTopics,
    matching_posts,
    set_thread_owner,
    thread_posts,
    usual_shares,
)
from detection.kernel.ledger import Ledger
from detection.kernel.memory import ERASED, OPENS, Memory
from detection.kernel.search.likeness import UNIT
from detection.topics.open_rows import MATCHED_TERMS, Due, OpenRows, terms_of
from detection.topics.series import Extent, extent_of
from detection.topics.sets import is_among, union
from detection.topics.tracked import MEMBER, TopicRegistry, Tracked
from detection.topics.vectors import centre_of, unpacked
from detection.tuning import TUNING

# The latest chosen posts make a topic's centre.
_CENTRE_POSTS = 60
_NO_ROWS = np.zeros(0, np.int64)
NO_OPEN_TOPICS = OpenTopics(
    np.zeros(0, TOPIC), np.zeros(0, TERM), keyed(THREAD), np.zeros(0, np.int32), np.zeros(1, np.int64)
)


class Chosen(NamedTuple):
    """The keys of a topic's chosen posts, and of their threads."""

    posts: set[int]
    threads: set[int]


class Membership:
    def __init__(self, ledger: Ledger, registry: TopicRegistry, due: Due) -> None:
        self._ledger, self._registry, self._due = ledger, registry, due
        # The paper's groups of terms share posts, and it looks at them only as a day closes.
        self._is_exclusive = ledger.settings.method == "live"
        self._bars = TUNING.joining if self._is_exclusive else TUNING.paper_joining
        # By topic, the ids of the posts that have joined it since `take_ids`, by their keys.
        self._ids: dict[int, dict[int, str]] | None = None
        self.index()

    def index(self) -> None:
        """Works out all that compiled code reads. Needed whenever the rows of the log have moved."""
        ledger, registry, first = self._ledger, self._registry, self._ledger.first_serial
        registry.closed_posts = {key: at for key, at in registry.closed_posts.items() if at >= first}
        self._owners, self._threads = np.zeros(0, np.int32), NO_OPEN_TOPICS.threads
        self._collected = int(ledger.memory.posts.size[0])
        self._rows, self._open_topics = OpenRows(registry, self._due), NO_OPEN_TOPICS
        # By thread, the topics that have chosen a post of it, or once had.
        self._choosers: defaultdict[int, set[int]] = defaultdict(set)
        self._chosen: dict[int, Chosen] = {}
        self._extents: dict[int, tuple[bytes, Extent]] = {}
        if self._is_exclusive and (registry.open or registry.closed_posts):
            self._make_room()
            self._owners[self._logged(np.fromiter(registry.closed_posts.values(), np.int64))] = CLOSED
            for topic in registry.open.values():
                self._own(topic.posts, topic.number)

    def open_topics(self) -> OpenTopics:
        """What the loop needs to go on, with room for all that the log has room for."""
        if not (self._is_exclusive and self._registry.open):
            return NO_OPEN_TOPICS
        rows, last = self._rows, self._open_topics
        if rows.changed:
            self.collect_joined()
            rows.update()
        self._make_room()
        if (
            last.topics is not rows.topics
            or last.owners is not self._owners
            or last.threads is not self._threads
        ):
            self._open_topics = OpenTopics(rows.topics, rows.terms, self._threads, self._owners, last.due)
        return self._open_topics

    def collect_joined(self) -> None:
        """Enters in their topics the posts that the loop has given to them."""
        start, self._collected = self._collected, int(self._ledger.memory.posts.size[0])
        owners = self._owners[start : self._collected]
        if len(rows := owners.nonzero()[0]):
            numbers = owners[rows]
            for number in set(numbers.tolist()):
                self._append(self._registry.open[number], rows[numbers == number] + start)

    def note_change(self, topic: Tracked) -> None:
        """Its centre has moved, or its next message has become due at another size or time."""
        if self._is_exclusive:
            self._rows.changed.add(topic.number)

    def rows(self, topic: Tracked) -> Integers:
        """The rows of its posts that the log still holds, in the order of their joining."""
        return self._logged(topic.posts["serial"])

    def extent(self, topic: Tracked) -> Extent:
        """Cached, since most daily updates find the same posts as the last one."""
        known = self._extents.get(topic.number)
        if not known or known[0] is not topic.packed_posts:
            known = self._extents[topic.number] = topic.packed_posts, extent_of(topic.posts)
        return known[1]

    def chosen(self, topic: Tracked) -> Integers:
        """The rows of its latest chosen posts."""
        posts = topic.posts
        rows = self._logged(posts["serial"][posts["is_chosen"]][-_CENTRE_POSTS:])
        return rows.compress(self._ledger.memory.posts.rows["flags"][rows] & ERASED == 0)

    def chosen_keys(self, topic: Tracked) -> Chosen:
        if topic.number not in self._chosen:
            posts = topic.posts.compress(topic.posts["is_chosen"])
            self._chosen[topic.number] = Chosen(
                set(posts["key"].tolist()), set(posts["thread"].tolist()) - {0}
            )
            for thread in self._chosen[topic.number].threads:
                self._choosers[thread].add(topic.number)
        return self._chosen[topic.number]

    def choosers(self, threads: Iterable[int]) -> set[int]:
        """The numbers of all topics that have chosen a post of these threads, and perhaps of others."""
        for number in self._registry.open.keys() - self._chosen.keys():
            self.chosen_keys(self._registry.open[number])
        return {number for thread in threads for number in self._choosers.get(thread, ())}

    def owners(self, rows: Integers) -> list[int]:
        """For each of these rows, the number of its topic."""
        self._make_room()
        return self._owners[rows].tolist()  # type: ignore[no-any-return]

    def available(self, rows: Integers, topic: Tracked | None = None) -> Integers:
        """Those of the rows that can be chosen for this topic, or for a new one."""
        own, is_free = topic.number if topic else NOBODY, []
        keys = self._ledger.memory.posts.rows["key"][rows].tolist()
        for owner, key in zip(self.owners(rows), keys, strict=True):
            other = self._registry.open.get(owner)
            is_free.append(owner in (NOBODY, own) or (other and key not in self.chosen_keys(other).posts))
        return rows.compress(np.array(is_free, bool))

    def choose(self, topic: Tracked, rows: Integers) -> list[Tracked]:
        """The rows must be available. Returns the topics that lose posts which they have reported."""
        memory, registry = self._ledger.memory, self._registry
        found = members_at(self._ledger, rows)
        registry.chosen_until = max(registry.chosen_until, found["created_at"].max(initial=-inf).item())
        # An opening post stands for its thread.
        posts, keys = topic.posts, self.chosen_keys(topic).posts
        whole = set(posts["thread"][posts["is_chosen"] & posts["opens"]].tolist())
        fresh = []
        for row, (key, _, thread, _, _, opens, _) in zip(rows.tolist(), found.tolist(), strict=True):
            if thread not in whole and key not in keys:
                fresh.append(row)
                whole.update([thread] * opens)
        losers = self._take(topic, union(rows, self._replies(found)))
        if fresh:
            posts = np.frombuffer(bytearray(topic.packed_posts), MEMBER)
            is_fresh = is_among(posts["key"], memory.posts.rows["key"][fresh])
            posts["is_chosen"] |= is_fresh
            topic.packed_posts = posts.tobytes()
            del self._chosen[topic.number]
        return losers

    def gather(self, topic: Tracked, since: float) -> None:
        """Adds the logged posts from that time on that would join it, and have no topic.

        The openings of its threads may be earlier.
        """
        memory, posts = self._ledger.memory, topic.posts
        log = memory.posts.rows
        openings = memory.threads.rows["opening"][log["thread"][self.rows(topic)]]
        earliest = log["at"][openings[openings != NONE]].min(initial=since)
        rows = matching_posts(
            memory, self._ledger.scratch, self._rows.rows_of([topic]), terms_of(topic), earliest, self._bars
        )
        rows = rows.compress((log["at"][rows] >= since) | is_among(rows, openings))
        if self._is_exclusive:
            rows = rows.compress(self._owners[rows] == NOBODY)
        else:
            rows = np.append(rows, thread_posts(memory, union(posts["thread"][posts["opens"]]), since))
        rows = union(rows, self._replies(members_at(self._ledger, rows)))
        self._take(topic, rows.compress(self._owners[rows] == NOBODY) if self._is_exclusive else rows)

    def centre_on(self, topic: Tracked, rows: Integers) -> None:
        if len(rows):
            centre = centre_of(self._ledger.memory, self._ledger.scratch, rows)
            topic.centre, keys = unpacked(centre), centre.keys[:MATCHED_TERMS]
            shares = zip(keys.tolist(), usual_shares(self._ledger.memory, keys).tolist(), strict=True)
            topic.usual_shares = {key: topic.usual_shares.get(key, share) for key, share in shares}
            topic.meaning = (self.meaning_of(rows) * UNIT).clip(-127, 127).astype(np.int8).tobytes()
            topic.alarm_rank = round(1 - exp(-self._ledger.memory.posts.rows["rarity"][rows].mean()), 3)
            self.note_change(topic)

    def meaning_of(self, rows: Integers) -> NDArray[np.float64]:
        total: NDArray[np.float64] = self._ledger.memory.meanings.rows["vector"][rows].sum(0, dtype=float)
        return total / max(float(np.linalg.norm(total)), 1.0)

    def remove(self, topic: Tracked, is_gone: NDArray[np.bool_]) -> None:
        """Takes the marked posts out of the topic, so that others may have them."""
        gone = topic.posts[is_gone]
        topic.packed_posts = topic.posts[~is_gone].tobytes()
        topic.changed_from = min(topic.changed_from, gone["created_at"].min(initial=inf).item())
        self._own(gone, NOBODY)
        self.note_change(topic)
        self._chosen.pop(topic.number, None)
        for key in gone["key"].tolist() if self._ids else ():
            self._ids.get(topic.number, {}).pop(key, None)  # type: ignore[union-attr]

    def close(self, topic: Tracked) -> None:
        """Its posts stay out of other topics, unless it has never sent a message."""
        posts, first = topic.posts, self._ledger.first_serial
        self._own(posts, NOBODY)
        self.note_change(topic)
        if self._is_exclusive and topic.version:
            logged = posts.compress(posts["serial"] >= first)
            self._registry.closed_posts |= dict(logged[["key", "serial"]].tolist())
            self._owners[logged["serial"] - first] = CLOSED
        for known in self._chosen, self._extents, self._ids or {}:
            known.pop(topic.number, None)

    def list_posts(self) -> None:
        """From now on. The ids are not stored, so this is for a board that stays in memory."""
        self._ids = {}

    def take_ids(self, topic: Tracked) -> list[str]:
        """The ids of the posts that have joined since the last call, if it lists posts."""
        return list(self._ids.pop(topic.number, {}).values()) if self._ids else []

    def after_rebuild(self) -> None:
        """Finds the posts in a new log. If the clock has gone back, those that are now ahead leave."""
        ledger, registry = self._ledger, self._registry
        logged = used(ledger.memory.posts)["key"].tolist() if registry.open or registry.closed_posts else []
        serials = {key: serial for serial, key in enumerate(logged, ledger.first_serial)}
        registry.closed_posts = {key: serials[key] for key in registry.closed_posts if key in serials}
        for topic in registry.open.values():
            posts = topic.posts
            posts = posts[posts["is_chosen"] | (posts["created_at"] <= ledger.clock + SLACK)]
            posts["serial"] = [serials.get(key, NONE) for key in posts["key"].tolist()]
            topic.packed_posts = posts.tobytes()
        self.index()

    def _take(self, topic: Tracked, rows: Integers) -> list[Tracked]:
        """Of the replies among the rows, one that another topic has chosen stays there."""
        first, losers = self._ledger.first_serial, []
        self.note_change(topic)
        rows = rows.compress(~is_among(rows + first, topic.posts["serial"]))
        if self._is_exclusive and len(rows):
            rows = self.available(rows, topic)
            for number in sorted(set(self._owners[rows].tolist()) - {NOBODY}):
                other = self._registry.open[number]
                is_gone = is_among(other.posts["serial"], rows + first)
                losers += [other] * bool(is_gone[: other.reported_size].any())
                self.remove(other, is_gone)
        if len(rows):
            self._own(self._append(topic, rows), topic.number)
        return losers

    def _append(self, topic: Tracked, rows: Integers) -> Rows:
        found = members_at(self._ledger, rows)
        topic.packed_posts += found.tobytes()
        topic.changed_from = min(topic.changed_from, found["created_at"].min().item())
        if self._ids is not None:
            ids = zip(found["key"].tolist(), self._ledger.ids(rows), strict=True)
            self._ids.setdefault(topic.number, {}).update(ids)
        return found

    def _own(self, posts: Rows, number: int) -> None:
        if self._is_exclusive:
            keys = posts["thread"][posts["opens"]]
            self._make_room(len(keys))
            self._owners[self._logged(posts["serial"])] = number
            set_thread_owner(self._threads, keys, number)

    def _replies(self, posts: Rows) -> Integers:
        """All rows of the threads that these posts open."""
        threads = posts["thread"][posts["opens"]]
        return thread_posts(self._ledger.memory, union(threads), -inf) if len(threads) else _NO_ROWS

    def _logged(self, serials: Integers) -> Integers:
        """The log of a board that waits for its rebuild is empty."""
        rows = serials - self._ledger.first_serial
        return rows.compress((rows >= 0) & (rows < self._ledger.memory.posts.size[0]))

    def _make_room(self, threads: int = 1) -> None:
        if missing := len(self._ledger.memory.posts.rows) - len(self._owners):
            self._owners = np.append(self._owners, np.zeros(missing, np.int32))
        self._threads = reserve(self._threads, max(threads, 1))


def members_at(ledger: Ledger, rows: Integers) -> Rows:
    found = np.zeros(len(rows), MEMBER)
    _fill_members(ledger.memory, rows, found)
    return found


@compiled
def _fill_members(memory: Memory, rows: Integers, found: Rows) -> None:
    for place in range(len(rows)):
        post, member = memory.posts.rows[rows[place]], found[place]
        member.key, member.created_at, member.opens = post.key, post.created_at, post.flags & OPENS
        if not post.flags & ERASED:
            member.author = memory.features.rows[post.author].key
        member.thread = memory.threads.rows[post.thread].key
        member.serial = memory.state[0].swept_posts + rows[place]

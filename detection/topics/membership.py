"""Which posts belong to which topic.

A method chooses some posts for a topic, and others follow (see `following`). Under the live method a post has
at most one topic: one that has only followed can be chosen for another, and a chosen one stays.
"""

from collections.abc import Callable, Iterable
from math import exp, inf
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.jit.tables import NONE, Numbers, Rows, keyed, reserve, used
from detection.kernel.counts.order import SLACK
from detection.kernel.joining import (
    CLOSED,
    NOBODY,
    TERM,
    THREAD,
    TOPIC,
    OpenTopics,
    close_posts,
    hold,
    thread_posts,
    usual_shares,
)
from detection.kernel.ledger import Ledger
from detection.kernel.memory import ERASED, OPENS
from detection.kernel.search.likeness import UNIT
from detection.text.meaning import DIMENSIONS
from detection.topics.series import Extent, extent_of, is_dormant
from detection.topics.sets import is_among, union
from detection.topics.tracked import MEMBER, Register, Tracked
from detection.topics.vectors import centre_of, unpacked
from detection.tuning import TUNING

# The latest chosen posts that make a topic's centre, and the terms of it that other posts are matched by.
_CENTRE_POSTS, _MATCHED_TERMS = 60, 15
# A row of TOPIC. numpy would take five times as long.
_pack_topic = Struct(f"=qqd{DIMENSIONS}s").pack
_NO_ROWS = np.zeros(0, np.int64)
NO_OPEN_TOPICS = OpenTopics(
    np.zeros(0, TOPIC), np.zeros(0, TERM), keyed(THREAD), np.zeros(0, np.int32), np.zeros(1, np.int64)
)

# The size at which a topic's next message is due, and the time from which any new post makes it so.
Due = Callable[[Tracked], tuple[float, float]]


class Chosen(NamedTuple):
    """The keys of a topic's chosen posts, and of their threads."""

    posts: set[int]
    threads: set[int]


class Membership:
    def __init__(self, ledger: Ledger, register: Register, due: Due) -> None:
        self._ledger, self._register, self._due = ledger, register, due
        # The paper's groups of terms share posts, and it looks at them only as a day closes.
        self._is_exclusive = ledger.settings.method == "live"
        self._bars = TUNING.joining if self._is_exclusive else TUNING.paper_joining
        # By topic, the ids of the posts that have joined it since `take_ids`, by their keys.
        self._ids: dict[int, dict[int, str]] | None = None
        self.index()

    def index(self) -> None:
        """Works out all that compiled code reads. Needed whenever the rows of the log have moved."""
        ledger, register, first = self._ledger, self._register, self._ledger.first_serial
        register.closed_posts = {key: at for key, at in register.closed_posts.items() if at >= first}
        self._owners, self._threads = np.zeros(0, np.int32), NO_OPEN_TOPICS.threads
        self._settled = int(ledger.memory.posts.size[0])
        self._following: OpenTopics | None = None
        self._terms: dict[int, Rows] = {}
        self._chosen: dict[int, Chosen] = {}
        self._extents: dict[int, tuple[bytes, Extent]] = {}
        if self._is_exclusive and (register.open or register.closed_posts):
            self._make_room()
            self._owners[self._logged(np.fromiter(register.closed_posts.values(), np.int64))] = CLOSED
            for topic in register.open.values():
                self._own(topic.posts, topic.number)

    def following(self) -> OpenTopics:
        """What the loop needs to go on, with room for all that the log has room for."""
        if not (self._is_exclusive and self._register.open):
            return NO_OPEN_TOPICS
        if self._following is None:
            self.settle()
            topics = list(self._register.open.values())
            terms = [self._terms_of(topic) for topic in topics if not is_dormant(topic)]
            rows = np.frombuffer(b"".join([its.tobytes() for its in terms]), TERM)
            self._following = NO_OPEN_TOPICS._replace(
                topics=self._rows_of(topics), terms=rows.take(rows["key"].argsort(kind="stable"))
            )
        self._make_room()
        if self._following.owners is not self._owners or self._following.threads is not self._threads:
            self._following = self._following._replace(owners=self._owners, threads=self._threads)
        return self._following

    def settle(self) -> None:
        """Enters in their topics the posts that the loop has given to them."""
        start, self._settled = self._settled, int(self._ledger.memory.posts.size[0])
        owners = self._owners[start : self._settled]
        if len(rows := np.flatnonzero(owners)):
            numbers = owners[rows]
            for number in set(numbers.tolist()):
                self._append(self._register.open[number], rows[numbers == number] + start)

    def note_change(self) -> None:
        """A topic's next message has become due at another size or time."""
        self._following = None

    def rows(self, topic: Tracked) -> Numbers:
        """Of its posts that the log still holds, in the order of their joining."""
        return self._logged(topic.posts["serial"])

    def extent(self, topic: Tracked) -> Extent:
        """Most daily updates find the same posts as the last."""
        known = self._extents.get(topic.number)
        if not known or known[0] is not topic.packed_posts:
            known = self._extents[topic.number] = topic.packed_posts, extent_of(topic.posts)
        return known[1]

    def chosen(self, topic: Tracked) -> Numbers:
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
        return self._chosen[topic.number]

    def owners(self, rows: Numbers) -> list[int]:
        """The numbers of their topics."""
        self._make_room()
        return self._owners[rows].tolist()  # type: ignore[no-any-return]

    def available(self, rows: Numbers, topic: Tracked | None = None) -> Numbers:
        """Those of the rows that can be chosen for this topic, or for a new one."""
        own, is_free = topic.number if topic else NOBODY, []
        keys = self._ledger.memory.posts.rows["key"][rows].tolist()
        for owner, key in zip(self.owners(rows), keys, strict=True):
            other = self._register.open.get(owner)
            is_free.append(owner in (NOBODY, own) or (other and key not in self.chosen_keys(other).posts))
        return rows.compress(np.array(is_free, bool))

    def choose(self, topic: Tracked, rows: Numbers) -> list[Tracked]:
        """The rows must be available. Returns the topics that lose posts which they have told of."""
        memory, register = self._ledger.memory, self._register
        found = members_at(self._ledger, rows)
        register.told_until = max(register.told_until, found["created_at"].max(initial=-inf).item())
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
        """Adds the logged posts from that time on that would follow it, and have no topic.

        The openings of its threads may be earlier.
        """
        memory, posts = self._ledger.memory, topic.posts
        log = memory.posts.rows
        openings = memory.threads.rows["opening"][log["thread"][self.rows(topic)]]
        earliest = log["at"][openings[openings != NONE]].min(initial=since)
        rows = close_posts(
            memory, self._ledger.scratch, self._rows_of([topic]), self._terms_of(topic), earliest, self._bars
        )
        rows = rows.compress((log["at"][rows] >= since) | is_among(rows, openings))
        if self._is_exclusive:
            rows = rows.compress(self._owners[rows] == NOBODY)
        else:
            rows = np.append(rows, thread_posts(memory, union(posts["thread"][posts["opens"]]), since))
        rows = union(rows, self._replies(members_at(self._ledger, rows)))
        self._take(topic, rows.compress(self._owners[rows] == NOBODY) if self._is_exclusive else rows)

    def centre_on(self, topic: Tracked, rows: Numbers) -> None:
        if len(rows):
            centre = centre_of(self._ledger.memory, self._ledger.scratch, rows)
            topic.centre, keys = unpacked(centre), centre.keys[:_MATCHED_TERMS]
            shares = zip(keys.tolist(), usual_shares(self._ledger.memory, keys).tolist(), strict=True)
            topic.usual_shares = {key: topic.usual_shares.get(key, share) for key, share in shares}
            topic.meaning = (self.meaning_of(rows) * UNIT).clip(-127, 127).astype(np.int8).tobytes()
            topic.alarm_rank = round(1 - exp(-self._ledger.memory.posts.rows["rarity"][rows].mean()), 3)
            self.note_centre(topic)

    def note_centre(self, topic: Tracked) -> None:
        self._terms.pop(topic.number, None)
        self._following = None

    def meaning_of(self, rows: Numbers) -> NDArray[np.float64]:
        total: NDArray[np.float64] = self._ledger.memory.meanings.rows["vector"][rows].sum(0, dtype=float)
        return total / max(float(np.linalg.norm(total)), 1.0)

    def remove(self, topic: Tracked, is_gone: NDArray[np.bool_]) -> None:
        """Sets free those of its posts."""
        gone = topic.posts[is_gone]
        topic.packed_posts = topic.posts[~is_gone].tobytes()
        topic.changed_from = min(topic.changed_from, gone["created_at"].min(initial=inf).item())
        self._own(gone, NOBODY)
        self._chosen.pop(topic.number, None)
        for key in gone["key"].tolist() if self._ids else ():
            self._ids.get(topic.number, {}).pop(key, None)  # type: ignore[union-attr]

    def close(self, topic: Tracked) -> None:
        """One that was never told of has no claim on its posts."""
        posts, first = topic.posts, self._ledger.first_serial
        self._own(posts, NOBODY)
        if self._is_exclusive and topic.version:
            logged = posts.compress(posts["serial"] >= first)
            self._register.closed_posts |= dict(logged[["key", "serial"]].tolist())
            self._owners[logged["serial"] - first] = CLOSED
        for known in self._terms, self._chosen, self._extents, self._ids or {}:
            known.pop(topic.number, None)

    def list_posts(self) -> None:
        """From now on. The ids are not stored, so this is for a board that stays in memory."""
        self._ids = {}

    def take_ids(self, topic: Tracked) -> list[str]:
        """Of the posts that have joined since the last call, if it lists posts."""
        return list(self._ids.pop(topic.number, {}).values()) if self._ids else []

    def follow_rebuild(self) -> None:
        """Finds the posts in a new log. If the clock has gone back, those that are now ahead leave."""
        ledger, register = self._ledger, self._register
        logged = used(ledger.memory.posts)["key"].tolist() if register.open or register.closed_posts else []
        serials = {key: serial for serial, key in enumerate(logged, ledger.first_serial)}
        register.closed_posts = {key: serials[key] for key in register.closed_posts if key in serials}
        for topic in register.open.values():
            posts = topic.posts
            posts = posts[posts["is_chosen"] | (posts["created_at"] <= ledger.clock + SLACK)]
            posts["serial"] = [serials.get(key, NONE) for key in posts["key"].tolist()]
            topic.packed_posts = posts.tobytes()
        self.index()

    def _take(self, topic: Tracked, rows: Numbers) -> list[Tracked]:
        """Of the replies among the rows, one that another topic has chosen stays there."""
        first, losers = self._ledger.first_serial, []
        rows = rows.compress(~is_among(rows + first, topic.posts["serial"]))
        if self._is_exclusive and len(rows):
            rows = self.available(rows, topic)
            for number in sorted(set(self._owners[rows].tolist()) - {NOBODY}):
                other = self._register.open[number]
                is_gone = is_among(other.posts["serial"], rows + first)
                losers += [other] * bool(is_gone[: other.reported_size].any())
                self.remove(other, is_gone)
        if len(rows):
            self._own(self._append(topic, rows), topic.number)
        return losers

    def _append(self, topic: Tracked, rows: Numbers) -> Rows:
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
            hold(self._threads, keys, number)
            self._following = None

    def _replies(self, posts: Rows) -> Numbers:
        """All rows of the threads that these posts open."""
        threads = posts["thread"][posts["opens"]]
        return thread_posts(self._ledger.memory, union(threads), -inf) if len(threads) else _NO_ROWS

    def _logged(self, serials: Numbers) -> Numbers:
        """The log of a board that waits for its rebuild is empty."""
        rows = serials - self._ledger.first_serial
        return rows.compress((rows >= 0) & (rows < self._ledger.memory.posts.size[0]))

    def _rows_of(self, topics: Iterable[Tracked]) -> Rows:
        rows = bytearray()
        for topic in topics:
            size, at = self._due(topic)
            rows += _pack_topic(topic.number, min(size - topic.size, 2**62), at, topic.meaning)
        return np.frombuffer(rows, TOPIC)

    def _terms_of(self, topic: Tracked) -> Rows:
        if topic.number not in self._terms:
            strongest = sorted(list(topic.centre.items())[:_MATCHED_TERMS])
            usual = topic.usual_shares
            rows = [(key, topic.number, weight**2, usual.get(key, 1)) for key, weight in strongest if weight]
            self._terms[topic.number] = np.array(rows, TERM)
        return self._terms[topic.number]

    def _make_room(self, threads: int = 1) -> None:
        if missing := len(self._ledger.memory.posts.rows) - len(self._owners):
            self._owners = np.append(self._owners, np.zeros(missing, np.int32))
        self._threads = reserve(self._threads, max(threads, 1))


def members_at(ledger: Ledger, rows: Numbers) -> Rows:
    memory, found = ledger.memory, np.zeros(len(rows), MEMBER)
    log = memory.posts.rows
    flags = log["flags"][rows]
    found["key"], found["created_at"] = log["key"][rows], log["created_at"][rows]
    found["author"] = memory.features.rows["key"][log["author"][rows]] * (flags & ERASED == 0)
    found["thread"] = memory.threads.rows["key"][log["thread"][rows]]
    found["serial"], found["opens"] = rows + ledger.first_serial, flags & OPENS
    return found

"""A topic's life, the same under both methods.

    opened -> updated <-> dormant -> closed

A method opens a topic, enrols posts in it and asks for reports. The tracker adds one as each day closes.
"""

from collections import Counter
from hashlib import sha256
from itertools import compress
from math import inf
from typing import Literal

import numpy as np
from msgspec.structs import replace

from detection.calendar import date_of
from detection.ledger import Ledger
from detection.memory import ERASED, OPENS
from detection.messages import DAYS_BEFORE, Evidence, Series, Topic, TopicTerm, utc
from detection.paper.communities import community_of
from detection.tables import NONE, used
from detection.topics.headline import headline
from detection.topics.phrases import phrases
from detection.topics.portrait import MAX_EVIDENCE, choose_evidence, choose_terms, last_days
from detection.topics.power import levels, measure
from detection.topics.tracked import Register, Term, Tracked, Vector
from detection.topics.vectors import Numbers, centre_of, packed, unpacked

MAX_OPEN_TOPICS = 500
MAX_DAYS = 40
# A day is quiet if it has at most this share of the power of the topic's best day.
QUIET = 0.05
DORMANT_AFTER_DAYS = 2
CLOSED_AFTER_DAYS = 7
_MEMBERS_KEPT = 60
_MAX_THREADS = 2000
_MAX_AUTHORS = 20_000


class Tracker:
    def __init__(self, ledger: Ledger, register: Register) -> None:
        self.ledger = ledger
        self.register = register
        self.outbox: list[Topic] = []

    def begin(self, posts: Numbers, signature: Vector) -> Tracked:
        """Opens a topic with these rows of the log as its members. It says nothing until it is reported."""
        ledger, register = self.ledger, self.register
        if len(register.open) >= MAX_OPEN_TOPICS:
            self.close(min(register.open.values(), key=lambda topic: (topic.is_troubled, topic.grew_at)))
        register.count += 1
        rows = ledger.memory.posts.rows[posts]
        # The newest member completed the topic. With the terms, it tells apart topics that share a post.
        founder = f"{ledger.board}\0{ledger.text(int(posts.max())).id}\0{ledger.clock}\0{sorted(signature)}"
        founder += "\0" * register.generation
        topic = register.open[register.count] = Tracked(
            id=sha256(founder.encode(errors="replace")).hexdigest()[:16],
            number=register.count,
            started_at=float(rows["created_at"].min()),
            opened_at=ledger.clock,
            grew_at=ledger.clock,
            signature=signature,
            centre=signature,
            first_day=ledger.calendar.day(float(rows["at"].min())),
        )
        self.enrol(topic, posts)
        return topic

    def enrol(self, topic: Tracked, posts: Numbers) -> None:
        """Makes posts members. An opening post brings its whole thread, unless another topic has it."""
        memory, first_serial = self.ledger.memory, self.ledger.first_serial
        log = memory.posts.rows
        threads = memory.threads.rows["key"][log["thread"][posts]].tolist()
        fields = log[["key", "flags", "created_at"]][posts].tolist()
        for row, thread, (key, flags, created_at) in zip(posts.tolist(), threads, fields, strict=True):
            self.register.told_until = max(self.register.told_until, created_at)
            if topic.threads.get(thread) or key in topic.members:
                continue
            if thread and (thread in topic.threads or len(topic.threads) < _MAX_THREADS):
                is_free = not any(other.threads.get(thread) for other in self.register.open.values())
                topic.threads[thread] = bool(flags & OPENS) and is_free
            topic.members[key] = first_serial + row
            topic.size += 1
            topic.grew_at = self.ledger.clock
        for key in list(topic.members)[:-_MEMBERS_KEPT]:
            del topic.members[key]

    def expel(self, topic: Tracked, posts: Numbers) -> None:
        """These members, and their threads, belong to it no longer."""
        memory = self.ledger.memory
        for key, thread in memory.posts.rows[["key", "thread"]][posts].tolist():
            del topic.members[key]
            topic.threads.pop(int(memory.threads.rows["key"][thread]), None)
        topic.size -= len(posts)

    def centre_of(self, posts: Numbers) -> Vector:
        return unpacked(centre_of(self.ledger.memory, self.ledger.scratch, posts))

    def members(self, topic: Tracked) -> Numbers:
        """The rows of its latest members that the log still holds."""
        first = self.ledger.first_serial
        return np.array([serial - first for serial in topic.members.values() if serial >= first], np.int64)

    def describe(self, topic: Tracked, posts: Numbers) -> None:
        """Chooses its evidence among these rows, and its terms and headline, by its centre."""
        ledger, memory, centre = self.ledger, self.ledger.memory, packed(topic.centre)
        rows = choose_evidence(memory, ledger.scratch, posts, centre)
        features, scores = choose_terms(memory, ledger.scratch, rows, centre)
        texts = [ledger.text(row) for row in rows.tolist()]
        keys = memory.features.rows["key"][features].tolist()
        names = map(ledger.name, features.tolist())
        topic.terms = phrases(list(map(Term, keys, names, scores.round(3).tolist())), texts)
        # A story that has turned into trouble must not keep the title of its happier days.
        alarm = memory.posts.rows["alarm"][rows] * topic.is_troubled
        grave = {text.title for text in compress(texts, alarm > alarm.max(initial=0) / 2)}
        topic.headline, topic.headline_author = headline(topic.terms, texts, grave)
        times = memory.posts.rows["created_at"][rows].tolist()
        topic.evidence = [
            Evidence(
                text.id,
                text.thread_id or None,
                text.author or None,
                utc(at),
                text.url or None,
                text.title or text.excerpt,
            )
            for text, at in zip(texts, times, strict=True)
        ][:MAX_EVIDENCE]

    def report(self, topic: Tracked, change: Literal["updated", "dormant", "closed"] = "updated") -> None:
        ledger = self.ledger
        self._measure_closed_days(topic)
        power, post_count, authors = self._measure(topic, ledger.today)
        # A silent topic keeps its community, though the span slides on.
        if post_count or any(topic.values[-1:]) or not topic.version:
            topic.community = community_of(ledger, self.register, topic, authors, post_count)
        if not topic.version:
            topic.before = self._before(topic, sum(topic.values) + power)
        topic.version += 1
        topic.reported_at, topic.reported_size = ledger.clock, topic.size
        uses = last_days(ledger.memory, np.array([term.key for term in topic.terms], np.uint64)).round(1)
        series = Series(
            date_of(topic.first_day), ledger.settings.timezone, [*topic.values, power], topic.before
        )
        message = Topic(
            topic_id=topic.id,
            version=topic.version,
            board=ledger.board,
            method=ledger.settings.method,
            change="opened" if topic.version == 1 else change,
            at=utc(ledger.clock),
            started_at=utc(topic.started_at),
            warming_up=ledger.is_warming_up,
            headline=topic.headline,
            terms=[
                TopicTerm(term.text, term.score, *its)
                for term, its in zip(topic.terms, uses.tolist(), strict=True)
            ],
            evidence=topic.evidence,
            post_count=sum(topic.post_counts) + post_count,
            thread_count=len(topic.threads),
            author_count=len(topic.authors),
            series=series,
            cue=round(topic.cue, 3),
            community=topic.community,
            trigger=topic.trigger,
            why=topic.why,
        )
        self.outbox.append(message)

    def close(self, topic: Tracked) -> None:
        if topic.version:
            self.report(topic, "closed")
        del self.register.open[topic.number]

    def close_day(self, is_last: bool) -> None:
        """Sends each topic's daily update."""
        ledger = self.ledger
        oldest = utc(max(ledger.clock - ledger.settings.retention_days * 86400, 0))
        for topic in list(self.register.open.values()):
            if topic.version and topic.reported_at == ledger.clock:
                continue
            self._measure_closed_days(topic)
            topic.evidence = [post for post in topic.evidence if post.created_at >= oldest]
            quiet_days = _quiet_days(topic.values)
            if is_last or quiet_days >= CLOSED_AFTER_DAYS or len(topic.values) >= MAX_DAYS:
                self.close(topic)
            elif topic.version:
                self.report(topic, "dormant" if quiet_days >= DORMANT_AFTER_DAYS else "updated")

    def forget(self, author: str, key: int) -> None:
        """Their posts must be erased first. A topic that showed anything of theirs is told anew."""
        self.register.communities.pop(key, None)
        log, first = self.ledger.memory.posts.rows, self.ledger.first_serial
        for topic in self.register.open.values():
            topic.authors.pop(key, None)
            size, named = len(topic.members), topic.community.authors if topic.community else ()
            topic.members = {
                post: serial
                for post, serial in topic.members.items()
                if serial < first or not log["flags"][serial - first] & ERASED
            }
            is_quoted = author in (topic.headline_author, *(post.author for post in topic.evidence))
            if is_quoted or len(topic.members) < size:
                self._describe_without(topic, author)
            elif author not in named:
                continue
            topic.community = None
            if topic.version:
                self.report(topic)

    def erase(self) -> None:
        """Closes every topic. Subscribers keep a topic's last message, so these say nothing of the posts."""
        for topic in list(self.register.open.values()):
            self.close(topic)
        self.outbox = [
            replace(last, headline="", terms=[], evidence=[], community=None) for last in self.outbox
        ]

    def follow_rebuild(self) -> None:
        """Finds each topic's members in a new log, and opens its days again if the clock has gone back."""
        ledger, now = self.ledger, self.ledger.clock
        keys = used(ledger.memory.posts)["key"]
        for topic in self.register.open.values():
            rows = np.flatnonzero(np.isin(keys, np.fromiter(topic.members, np.uint64)))
            serials = dict(zip(keys[rows].tolist(), (rows + ledger.first_serial).tolist(), strict=True))
            topic.members = {key: serials.get(key, NONE) for key in topic.members}
            topic.first_day = min(topic.first_day, ledger.today)
            closed_days = ledger.today - topic.first_day
            del topic.values[closed_days:], topic.post_counts[closed_days:]
            topic.opened_at, topic.grew_at = min(topic.opened_at, now), min(topic.grew_at, now)
            topic.reported_at = min(topic.reported_at, now)

    def _describe_without(self, topic: Tracked, author: str) -> None:
        if len(posts := self.members(topic)):
            topic.centre = self.centre_of(posts)
            self.describe(topic, posts)
        else:
            topic.evidence = [post for post in topic.evidence if post.author != author]
            lines = [(post.excerpt, post.author or "") for post in topic.evidence]
            topic.terms, (topic.headline, topic.headline_author) = [], next(iter(lines), ("", ""))

    def _measure_closed_days(self, topic: Tracked) -> None:
        for day in range(topic.first_day + len(topic.values), self.ledger.today):
            power, post_count, authors = self._measure(topic, day)
            for author in authors.keys() & topic.authors.keys():
                topic.authors[author] += authors[author]
            topic.values.append(power)
            topic.post_counts.append(post_count)

    def _measure(self, topic: Tracked, day: int) -> tuple[float, int, Counter[int]]:
        ledger, memory = self.ledger, self.ledger.memory
        since = ledger.calendar.start(day)
        if not memory.posts.size[0] or memory.posts.rows["at"][memory.posts.size[0] - 1] < since:
            return 0.0, 0, Counter()
        until = ledger.calendar.start(day + 1) if day < ledger.today else inf
        threads = np.array([key for key, is_whole in topic.threads.items() if is_whole], np.uint64)
        power, authors, post_count = measure(
            memory,
            ledger.scratch,
            packed(topic.signature),
            self.members(topic),
            threads,
            since,
            until,
        )
        posts_by = Counter(authors.tolist())
        if len(topic.authors) < _MAX_AUTHORS:
            topic.authors |= {author: 0 for author in posts_by if author not in topic.authors}
        return round(power, 2), post_count, posts_by

    def _before(self, topic: Tracked, power: float) -> list[float]:
        """The log is too short for these days, so their power is estimated from the counts of the terms."""
        ledger = self.ledger
        found = levels(ledger.memory, ledger.scratch, packed(topic.signature), topic.first_day - DAYS_BEFORE)
        before: list[float] = (
            (found[:DAYS_BEFORE] * power / max(found[DAYS_BEFORE:].sum(), 1e-9)).round(2).tolist()
        )
        return before


def is_active(topic: Tracked) -> bool:
    """Whether it has had a day, and is not dormant."""
    return bool(topic.values) and _quiet_days(topic.values) < DORMANT_AFTER_DAYS


def _quiet_days(values: list[float]) -> int:
    bar = QUIET * max(values, default=0.0)
    return next((days for days, power in enumerate(reversed(values)) if power > bar), len(values))

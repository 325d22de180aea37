"""A topic's life, the same under both methods.

    opened -> updated <-> dormant -> closed

A method opens a topic, chooses posts for it and asks for reports. The tracker adds one when other posts have
followed, and as each day closes. Every figure of a report is worked out from the topic's posts.
"""

from hashlib import sha256
from math import ceil, inf

from msgspec.structs import replace

from detection.calendar import date_of
from detection.jit.keys import name_key
from detection.jit.tables import Numbers
from detection.kernel.ledger import Ledger
from detection.messages import Series, Topic, utc
from detection.output import TopicPosts
from detection.records import DAY, Decision
from detection.topics import series
from detection.topics.community import community_of
from detection.topics.describing import describe_by, describe_day
from detection.topics.incidents import IncidentTracker, erased
from detection.topics.membership import Membership
from detection.topics.sets import is_among
from detection.topics.tracked import Register, Tracked, Vector
from detection.topics.vectors import centre_of, unpacked
from detection.tuning import TUNING

MAX_OPEN_TOPICS = 500
MAX_DAYS = 40
CLOSED_AFTER_DAYS = 7


class Tracker:
    def __init__(self, ledger: Ledger, register: Register) -> None:
        self.ledger = ledger
        self.register = register
        self.membership = Membership(ledger, register, next_report)
        self.incidents = IncidentTracker(ledger, register, self.membership)
        self.outbox: list[Topic] = []
        self.topic_posts: list[TopicPosts] = []

    def begin(self, posts: Numbers, signature: Vector) -> Tracked:
        """Opens a topic with these rows of the log. It says nothing until it is reported."""
        ledger, register = self.ledger, self.register
        if len(register.open) >= MAX_OPEN_TOPICS:
            self.close(min(register.open.values(), key=lambda topic: (topic.is_troubled, topic.grew_at)))
        register.count += 1
        # The newest post completed the topic. With the terms, it tells apart topics that share a post.
        founder = f"{ledger.board}\0{ledger.text(int(posts.max())).id}\0{ledger.clock}\0{sorted(signature)}"
        founder += "\0" * register.generation
        topic = register.open[register.count] = Tracked(
            id=sha256(founder.encode(errors="replace")).hexdigest()[:16],
            number=register.count,
            opened_at=ledger.clock,
            grew_at=ledger.clock,
            signature=signature,
            centre=signature,
            first_day=ledger.today,
        )
        self.enrol(topic, posts)
        return topic

    def enrol(self, topic: Tracked, posts: Numbers) -> None:
        """Chooses these rows for it. An opening post brings its whole thread."""
        topic.grew_at = self.ledger.clock
        for other in self.membership.choose(topic, posts):
            self._report_loss(other)

    def expel(self, topic: Tracked, posts: Numbers) -> None:
        """These rows, and their threads, belong to it no longer."""
        its = topic.posts
        is_gone = is_among(its["serial"], posts + self.ledger.first_serial)
        self.membership.remove(
            topic, is_gone | is_among(its["thread"], its["thread"][is_gone & its["opens"]])
        )
        self.membership.centre_on(topic, self.membership.chosen(topic))
        topic.signature = topic.centre
        self._report_loss(topic)

    def centre_of(self, posts: Numbers) -> Vector:
        return unpacked(centre_of(self.ledger.memory, self.ledger.scratch, posts))

    def is_due(self, topic: Tracked) -> bool:
        size, at = next_report(topic)
        return topic.size >= size or self.ledger.clock >= at

    def report_growth(self, number: int) -> None:
        """The latest post followed the topic with this number, if any, and made its next message due."""
        if topic := self.register.open.get(number):
            self.membership.settle()
            if topic.size > topic.reported_size and self.is_due(topic):
                self.report(topic)

    def review_incidents(self) -> None:
        """The clock has reached `incidents.review_at`."""
        self.membership.settle()
        for topic in self.incidents.due():
            if self.incidents.review(topic):
                self.report(topic)

    def decide(self, decision: Decision) -> bool:
        """Says whether it changes anything."""
        for topic in self.register.open.values():
            if topic.id == decision.topic_id and self.incidents.decide(topic, decision):
                self.report(topic)
                return True
        return False

    def report(self, topic: Tracked, shown: Numbers | None = None, is_last: bool = False) -> None:
        """The rows `shown` describe it. Without them, its best day so far does."""
        ledger, extent = self.ledger, self.membership.extent(topic)
        power = series.measure(ledger, topic, extent)
        if shown is not None:
            describe_by(ledger, topic, shown, self.membership.rows(topic))
        elif topic.size != topic.described_size and self._is_at_its_best(topic, power):
            describe_day(ledger, topic, self.membership.rows(topic), ledger.clock)
        topic.before = topic.before or series.power_before(ledger, topic, sum(topic.values) + power)
        is_new = topic.size != topic.reported_size
        topic.community = community_of(ledger, self.register, topic, is_new or any(topic.values[-1:]))
        topic.version += 1
        topic.reported_at, topic.reported_size = ledger.clock, topic.size
        is_dormant = series.is_dormant(topic) and not power
        message = Topic(
            topic_id=topic.id,
            version=topic.version,
            board=ledger.board,
            method=ledger.settings.method,
            change="opened"
            if topic.version == 1
            else "closed"
            if is_last
            else "dormant"
            if is_dormant
            else "updated",
            at=utc(ledger.clock),
            started_at=utc(extent.first),
            warming_up=ledger.is_warming_up,
            headline=topic.headline,
            terms=topic.terms,
            evidence=topic.evidence,
            post_count=topic.size,
            thread_count=extent.threads,
            author_count=extent.authors,
            series=Series(
                date_of(topic.first_day), ledger.settings.timezone, [*topic.values, power], topic.before
            ),
            cue=round(topic.cue, 3),
            alarm_rank=topic.alarm_rank,
            community=topic.community,
            trigger=topic.trigger,
            why=topic.why,
            described_at=utc(topic.described_at),
            hours=series.hours(ledger, topic, extent) if topic.is_troubled else None,
            incident=self.incidents.tell(topic, is_last),
        )
        self.outbox.append(message)
        if ids := self.membership.take_ids(topic):
            self.topic_posts.append(TopicPosts(ledger.board, topic.id, ids))
        self.membership.note_change()

    def close(self, topic: Tracked) -> None:
        if topic.version:
            self.report(topic, is_last=True)
        self.membership.close(topic)
        del self.register.open[topic.number]

    def close_day(self, is_last: bool) -> None:
        """Sends each topic's daily update."""
        ledger = self.ledger
        oldest = utc(max(ledger.clock - ledger.settings.retention_days * DAY, 0))
        for topic in list(self.register.open.values()):
            if topic.version and topic.reported_at == ledger.clock:
                continue
            series.measure(ledger, topic, self.membership.extent(topic))
            topic.evidence = [post for post in topic.evidence if post.created_at >= oldest]
            if is_last or series.quiet_days(topic) >= CLOSED_AFTER_DAYS or len(topic.values) >= MAX_DAYS:
                self.close(topic)
            elif topic.version:
                self.report(topic)
        self.incidents.close_day()
        self.membership.note_change()

    def forget(self, author: str, key: int) -> None:
        """Their posts must be erased first. A topic that showed anything of theirs is told anew."""
        self.register.communities.pop(key, None)
        for topic in self.register.open.values():
            posts = topic.posts.copy()
            is_theirs = posts["author"] == key
            posts["author"][is_theirs] = 0
            topic.packed_posts = posts.tobytes()
            is_quoted = author in (topic.headline_author, *(post.author for post in topic.evidence))
            if not is_quoted and not is_theirs.any():
                continue
            self.membership.centre_on(topic, self.membership.chosen(topic))
            topic.evidence = [post for post in topic.evidence if post.author != author]
            if is_quoted:
                lines = [(post.excerpt, post.author or "") for post in topic.evidence]
                topic.terms, (topic.headline, topic.headline_author) = [], next(iter(lines), ("", ""))
            topic.community = None
            if topic.version:
                describe_day(self.ledger, topic, self.membership.rows(topic), topic.described_at)
                self.incidents.forget(topic, set(posts["key"][is_theirs].tolist()))
                self.report(topic)

    def erase(self) -> None:
        """Closes every topic. Subscribers keep a topic's last message, so these say nothing of the posts."""
        for topic in list(self.register.open.values()):
            self.close(topic)
        for place, last in enumerate(self.outbox):
            incident = last.incident and erased(last.incident)
            self.outbox[place] = replace(
                last, headline="", terms=[], evidence=[], community=None, incident=incident
            )

    def follow_rebuild(self) -> None:
        """Finds each topic's posts in a new log, and opens its days again if the clock has gone back."""
        ledger, now = self.ledger, self.ledger.clock
        self.membership.follow_rebuild()
        for topic in self.register.open.values():
            if topic.reported_at > now:
                self.incidents.go_back(topic)
            topic.first_day = min(topic.first_day, ledger.today)
            del topic.values[ledger.today - topic.first_day :]
            topic.opened_at, topic.grew_at = min(topic.opened_at, now), min(topic.grew_at, now)
            topic.reported_at, topic.described_at = min(topic.reported_at, now), min(topic.described_at, now)

    def _is_at_its_best(self, topic: Tracked, power: float) -> bool:
        """Whether today, or else the day that has just closed, is the best since it may be described."""
        ledger = self.ledger
        first = ledger.calendar.day(max(topic.shown_from, ledger.calendar.start(topic.first_day)))
        values = [*topic.values[first - topic.first_day :], power]
        is_midnight = ledger.clock == ledger.state["midnight"]
        return not topic.version or max(values[-1 - is_midnight :]) >= max(values)

    def _report_loss(self, topic: Tracked) -> None:
        """It may cite only posts that it still has."""
        keys = set(topic.posts["key"].tolist())
        kept = [post for post in topic.evidence if name_key(post.post_id) in keys]
        if len(kept) < len(topic.evidence):
            topic.evidence = kept
            describe_day(self.ledger, topic, self.membership.rows(topic), topic.described_at)
        if topic.version:
            self.report(topic)


def next_report(topic: Tracked) -> tuple[float, float]:
    """The size at which it reports again, and the time from which any more of it is reported."""
    policy = TUNING.policy
    # A ritual is no news.
    if topic.forerunners and not topic.is_troubled:
        return inf, inf
    pause = policy.emergency_pause if topic.is_troubled else policy.pause
    size = ceil(policy.growth * topic.reported_size) + policy.least_growth * bool(topic.version)
    return size, inf if series.is_dormant(topic) else topic.reported_at + pause

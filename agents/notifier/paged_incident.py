"""An incident that has paged, on all its boards: one thread of messages, from the page to the all-clear.

A message goes out when the joint state of its topics changes. So a decision for five boards is told once.
"""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from detection.incidents.grouping import TOGETHER, Opening, joint_state, opening_of
from detection.messages import Event, IncidentState, Step, utc
from detection.records import DAY
from streams.sinks import wording
from streams.sinks.notification import Alert, Brief, Kind, Notification

# A follow-up goes once no board has joined for a while, or when its first has waited long enough.
FOLLOW_UP_QUIET = 600.0
FOLLOW_UP_LATEST = 1800.0
# Longer than a topic lives.
REMEMBER_PAGED = 45 * DAY

_ONGOING = "open", "acknowledged"

IsMuted = Callable[[Brief], bool]


class Member(Struct, gc=False):
    """A topic as of its latest event."""

    topic: Brief
    version: int
    opening: Opening
    state: IncidentState
    step: Step
    is_closed: bool
    # Recent enough to wake somebody.
    is_fresh: bool


def member_of(event: Event, topic: Brief, is_fresh: bool) -> Member:
    state: IncidentState
    is_closed = event.change == "closed"
    # Another producer's topics, and those of release 0.1.0, have no incident.
    if event.incident:
        state, step = event.incident.state, event.incident.steps[-1]
    elif is_closed:
        state, step = "resolved", Step(number=2, kind="resolved", cause="closed", at=event.at)
    else:
        state, step = "open", Step(number=1, kind="opened", cause="reports", at=event.at)
    is_fresh |= step.cause == "person"
    return Member(topic, event.version, opening_of(event), state, step, is_closed, is_fresh)


class PagedIncident(Struct):
    """It is stored, so a new field needs a default."""

    first: Brief
    paged_at: float
    # The topics that have joined it since, and wait for the follow-up.
    others: dict[str, Brief] = {}
    first_joined_at: float = 0.0
    last_joined_at: float = 0.0
    opening: Opening | None = None
    members: dict[str, Member] = {}
    # What the destination has been told so far.
    state: IncidentState = "open"
    messages: int = 0
    has_escalated: bool = False
    last_mute: Step | None = None

    @classmethod
    def of(cls, first: Member, now: float) -> "PagedIncident":
        return cls(first.topic, now, opening=first.opening, members={first.topic.topic_id: first})

    @property
    def is_ongoing(self) -> bool:
        return self.state in _ONGOING

    @property
    def is_suppressed(self) -> bool:
        """The incident has reopened, and would page again but for a mute."""
        return not self.is_ongoing and any(map(_is_back, self.members.values()))

    @property
    def ends_at(self) -> float:
        return self.paged_at + (REMEMBER_PAGED if self.members else TOGETHER.total_seconds())

    @property
    def due_at(self) -> float:
        at = min(self.last_joined_at + FOLLOW_UP_QUIET, self.first_joined_at + FOLLOW_UP_LATEST)
        return at if self.others else self.ends_at

    def is_done(self, now: float) -> bool:
        is_closed = bool(self.members) and all(member.is_closed for member in self.members.values())
        return not self.others and (is_closed or now >= self.ends_at)

    def next_alert(self) -> Alert:
        self.messages += 1
        boards = dict.fromkeys(member.topic.board for member in self.members.values())
        return Alert(id=self.first.topic_id, number=self.messages, state=self.state, boards=list(boards))

    def join(self, member: Member, now: float) -> Notification | None:
        self.members[member.topic.topic_id] = member
        if not self.is_ongoing:
            return self._page_again(member)
        self.first_joined_at = self.first_joined_at if self.others else now
        self.last_joined_at = now
        self.others[member.topic.topic_id] = member.topic
        return None

    def follow(self, member: Member, is_muted: IsMuted) -> Notification | None:
        """Takes a later event of one of its topics. Only what would wake somebody heeds a mute."""
        topic, step = member.topic, member.step
        earlier = self.members[topic.topic_id]
        if member.version <= earlier.version:
            return None
        self.members[topic.topic_id] = member
        if topic.topic_id == self.first.topic_id:
            # The stored copy is replaced, since it may quote a post that `forget` has removed.
            self.first, self.opening = topic, member.opening
        if topic.topic_id in self.others:
            self.others[topic.topic_id] = topic
        state = joint_state([its.state for its in self.members.values()])
        if state in _ONGOING and not self.is_ongoing:
            return self._come_back(is_muted)
        if state != self.state and state != "open":
            self.state, self.others = state, self.others if state in _ONGOING else {}
            return self._message(state, step)
        if step.number == earlier.step.number or not self.is_ongoing:
            return None
        if step.kind in ("muted", "unmuted") and replace(step, number=0) != self.last_mute:
            self.last_mute = replace(step, number=0)
            return self._message(step.kind, step)
        is_unanswered = self.state == "open" and not self.has_escalated
        if step.kind == "escalated" and is_unanswered and member.is_fresh and not is_muted(topic):
            self.has_escalated = True
            return self._message("escalated", step)
        return None

    def release(self, now: float, is_muted: IsMuted) -> list[Notification | None]:
        """The messages that are due without a new event."""
        due = [self._come_back(is_muted)] if self.is_suppressed else []
        if self.others and self.due_at <= now:
            others, self.others = [topic for topic in self.others.values() if not is_muted(topic)], {}
            if others:
                alert = self.next_alert() if self.members else None
                due.append(replace(wording.follow_up(self.first, others), incident=alert))
        if self.members and self.is_ongoing and now >= self.ends_at:
            # Its topics were lost with a worker's state, and a pager must not hold its alert for ever.
            self.state = "resolved"
            due.append(
                self._message("resolved", Step(number=0, kind="resolved", cause="closed", at=utc(now)))
            )
        return due

    def _come_back(self, is_muted: IsMuted) -> Notification | None:
        back = (member for member in self.members.values() if _is_back(member) and not is_muted(member.topic))
        return self._page_again(member) if (member := next(back, None)) else None

    def _page_again(self, member: Member) -> Notification:
        self.state, self.has_escalated = "open", False
        step = member.step
        if step.kind != "reopened":
            step = Step(number=step.number, kind="reopened", cause="reports", at=step.at)
        return self._message("emergency", step)

    def _message(self, kind: Kind, step: Step) -> Notification:
        topics = [member.topic for member in self.members.values()]
        return wording.step_of(self.next_alert(), kind, step, topics)


def _is_back(member: Member) -> bool:
    return member.state == "open" and member.is_fresh

"""The public messages. Each is self-contained and holds absolute values, never increments."""

from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct, field

SCHEMA = 1

Method = Literal["live", "paper"]
EventType = Literal["emergency", "popular", "general"]
EVENT_TYPES: tuple[EventType, ...] = ("emergency", "popular", "general")

IncidentState = Literal["open", "acknowledged", "dismissed", "resolved"]
StepKind = Literal[
    "opened", "acknowledged", "dismissed", "resolved", "reopened", "escalated", "muted", "unmuted"
]
# A person decided, reports came, reports stopped, people say that it is fixed, or the topic closed.
StepCause = Literal["person", "reports", "quiet", "fixed", "closed"]

# A cue at or above this level says that a topic more likely than not reports trouble.
TROUBLE_CUE = 0.5
# Days of `Series.before`.
DAYS_BEFORE = 7


def utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class TopicTerm(Struct, gc=False):
    """A term as people wrote it, with the posts that used it in 24 hours, and the usual number."""

    term: str
    score: float
    observed: float
    expected: float


class Evidence(Struct, gc=False):
    """A post that shows the topic. `excerpt` is plain text from a stranger: escape it."""

    post_id: str
    thread_id: str | None
    author: str | None
    created_at: datetime
    url: str | None
    excerpt: str


class Series(Struct, gc=False):
    """Outbreak power by day from `first_day`, the last value partial, and in the days `before` it."""

    first_day: date
    timezone: str
    values: list[float]
    before: list[float]


class Hours(Struct, gc=False):
    """An emergency's posts in each hour from `first_hour`, and the board's usual posts, if known."""

    first_hour: datetime
    posts: list[int]
    usual: list[float]


class Community(Struct, gc=False):
    """The core users around a topic, and the share of its posts that they wrote."""

    authors: list[str]
    share: float


class Step(Struct, kw_only=True, gc=False):
    """One step of an incident's life. They are numbered from 1. `by` and `note` are a person's own words."""

    number: int
    kind: StepKind
    cause: StepCause
    at: datetime
    by: str = ""
    note: str = ""
    # The end of a mute.
    until: datetime | None = None


class Incident(Struct, kw_only=True, gc=False):
    """What has become of a topic since it turned into an emergency."""

    state: IncidentState
    opened_at: datetime
    # The latest, oldest first. There is at least one.
    steps: list[Step]
    # The strongest terms and the evidence with which it opened.
    terms: list[TopicTerm] = []
    post_ids: list[str] = []

    @property
    def is_ongoing(self) -> bool:
        return self.state in ("open", "acknowledged")


class Topic(Struct, kw_only=True, gc=False):
    """The state of a bursty topic. `topic_id` and `version` identify the message."""

    schema: int = SCHEMA
    topic_id: str
    version: int
    board: str
    method: Method
    change: Literal["opened", "updated", "dormant", "closed"]
    at: datetime
    started_at: datetime
    warming_up: bool
    headline: str
    terms: list[TopicTerm]
    evidence: list[Evidence]
    post_count: int
    thread_count: int
    author_count: int
    series: Series
    cue: float
    community: Community | None
    # What raised the topic, or last made it an emergency, and the reason in a sentence.
    trigger: str = ""
    why: str = ""
    # The headline, terms and evidence are those of the 24 hours up to this time.
    described_at: datetime | None = None
    hours: Hours | None = None
    # The share of the board's posts that sound less alarming than the typical one of those that raised it.
    alarm_rank: float | None = None
    incident: Incident | None = None


class Relabel(Struct, gc=False):
    """The type that an event has just left, and why."""

    previous: EventType = field(name="from")
    reason: str


class Event(Topic, kw_only=True, gc=False):
    """A topic message with its type."""

    type: EventType
    probabilities: dict[EventType, float]
    relabel: Relabel | None


class BurstyTerm(Struct, kw_only=True, gc=False):
    """A frequency segment of a term: a run of days with no zero (`daily`), or of hours above expectation."""

    schema: int = SCHEMA
    board: str
    term: str
    kind: Literal["daily", "excess"]
    change: Literal["opened", "updated", "closed"]
    at: datetime
    started_at: datetime
    sum: float
    dev: float
    score: float
    observed: float
    expected: float


class Mention(Struct, kw_only=True, gc=False):
    """A thread's first use of a followed word. `title` and `excerpt` are a stranger's text: escape them."""

    schema: int = SCHEMA
    mention_id: str
    board: str
    # As the setting `follow` spells it.
    term: str
    post_id: str
    thread_id: str | None
    author: str | None
    created_at: datetime
    title: str | None
    url: str | None
    excerpt: str


class DeadLetter(Struct, kw_only=True, gc=False):
    """A record that was set aside. `reason` is a fixed label, then a colon and the details."""

    schema: int = SCHEMA
    reason: str
    source: str
    position: str
    payload: str

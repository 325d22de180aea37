"""A notification, as a webhook receives it. It names no author."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from detection.messages import SCHEMA, EventType, IncidentState, TopicTerm

Kind = Literal[
    "emergency",
    "follow-up",
    "escalated",
    "acknowledged",
    "muted",
    "unmuted",
    "dismissed",
    "resolved",
    "digest",
    "mention",
    "source",
    "test",
]


class Brief(Struct, kw_only=True, gc=False):
    """A topic in short. The fields are those of its event, and `links` lead to its posts."""

    topic_id: str
    board: str
    type: EventType
    at: datetime
    started_at: datetime
    warming_up: bool
    headline: str
    terms: list[TopicTerm]
    post_count: int
    thread_count: int
    author_count: int
    links: list[str]
    # The topic on burstwatch's own page, if the address of that is set.
    url: str | None = None
    why: str = ""


class Use(Struct, kw_only=True, gc=False):
    """A mention in short. The fields are those of its message."""

    mention_id: str
    board: str
    term: str
    post_id: str
    created_at: datetime
    title: str | None
    url: str | None
    excerpt: str


class Alert(Struct, kw_only=True, gc=False):
    """A notification's incident. `id` is its first topic's, and `number` counts its messages."""

    id: str
    number: int
    state: IncidentState
    boards: list[str]

    @property
    def is_over(self) -> bool:
        return self.state in ("dismissed", "resolved")


class Notification(Struct, kw_only=True):
    """`id` is the same whenever the same notification is sent again. `title` and `text` are safe to show."""

    schema: int = SCHEMA
    id: str
    kind: Kind
    title: str
    text: str
    topics: list[Brief] = []
    incident: Alert | None = None
    mentions: list[Use] = []

    @property
    def key(self) -> str:
        """What a pager knows its alert by."""
        return f"burstwatch-{self.incident.id if self.incident else self.id}"

    @property
    def severity(self) -> Literal["critical", "warning", "info"]:
        if self.incident and not self.incident.is_over and self.kind != "digest":
            return "critical"
        return "critical" if self.kind == "emergency" else "warning" if self.kind == "source" else "info"

    @property
    def link(self) -> str | None:
        """To its first topic on the page, or else to a post."""
        return next((link for topic in self.topics[:1] for link in (topic.url, *topic.links) if link), None)

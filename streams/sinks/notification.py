"""A notification, as a webhook receives it. It names no author and quotes no post but for the headline."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from detection.messages import SCHEMA, EventType, TopicTerm

Kind = Literal["emergency", "follow-up", "digest", "source", "test"]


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


class Notification(Struct, kw_only=True):
    """`id` is the same whenever the same notification is sent again. `title` and `text` are safe to show."""

    schema: int = SCHEMA
    id: str
    kind: Kind
    title: str
    text: str
    topics: list[Brief] = []

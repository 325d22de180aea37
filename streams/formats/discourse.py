"""Discourse's posts, from /posts.json and /t/ID.json."""

from typing import Any

from msgspec import Struct

from detection.records import Post
from streams.codec import read_time

# The others are notices such as "closed this topic" (3) and whispers between staff (4).
WRITTEN_TYPES = (1, 2)


class Item(Struct, gc=False):
    id: int
    topic_id: int
    post_number: int
    created_at: str
    cooked: str | None = None
    raw: str | None = None
    username: str | None = None
    topic_title: str | None = None
    topic_slug: str | None = None
    category_id: int | None = None
    post_type: int = 1
    hidden: bool | None = None
    user_deleted: bool | None = None
    deleted_at: str | None = None

    @property
    def date(self) -> float:
        return read_time(self.created_at)

    def post(self, board: str, site: str) -> Post | None:
        """`site` is the forum's address, or empty if it is not known."""
        if self.post_type not in WRITTEN_TYPES or self.hidden or self.user_deleted or self.deleted_at:
            return None
        return Post(
            id=str(self.id),
            board=board,
            created_at=self.date,
            text=self.cooked or self.raw or "",
            title=(self.topic_title or "") if self.post_number == 1 else "",
            thread_id=str(self.topic_id),
            author=self.username or "",
            url=site and f"{site}/t/{self.topic_slug or 'topic'}/{self.topic_id}/{self.post_number}",
        )


def in_topic(topic: dict[str, Any]) -> list[Any]:
    """The posts of a topic's page, which names the title only once."""
    return [{"topic_title": topic.get("title"), **item} for item in topic["post_stream"]["posts"]]

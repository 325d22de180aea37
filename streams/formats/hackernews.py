"""Hacker News: the items of its Firebase API and the hits of its Algolia search."""

from msgspec import Struct, field

from detection.records import Post
from streams.codec import InvalidRecord, read_time

BOARD = "hackernews"
DELAYED = "[delayed]"
PLACEHOLDERS = frozenset({DELAYED, "[dead]", "[deleted]", "[flagged]"})


class Item(Struct, gc=False):
    id: int
    time: float | None = None
    by: str | None = None
    title: str | None = None
    text: str | None = None
    url: str | None = None
    parent: int | None = None
    poll: int | None = None
    deleted: bool | None = None
    dead: bool | None = None

    @property
    def answers(self) -> int | None:
        return self.parent or self.poll

    def post(self, thread_id: str) -> Post | None:
        """A comment names only its parent, so the caller has to find its thread."""
        title, text = _real(self.title), _real(self.text or self.url)
        if self.deleted or self.dead or not (title or text):
            return None
        if self.time is None:
            raise InvalidRecord("bad_field", "`time` is missing")
        url = f"https://news.ycombinator.com/item?id={self.id}"
        return Post(str(self.id), BOARD, read_time(self.time), text, title, thread_id, self.by or "", url)


class Hit(Struct, gc=False):
    id: int = field(name="objectID")
    created_at_i: int
    author: str | None = None
    title: str | None = None
    url: str | None = None
    story_text: str | None = None
    comment_text: str | None = None
    story_id: int | None = None

    def post(self) -> Post | None:
        text = self.comment_text or self.story_text
        item = Item(self.id, self.created_at_i, self.author, self.title, text, self.url)
        return item.post(str(self.story_id or self.id))


def _real(value: str | None) -> str:
    return "" if value is None or value in PLACEHOLDERS else value

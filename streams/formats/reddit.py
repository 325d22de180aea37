"""Reddit's submissions and comments, as its API and the Pushshift dumps write them."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from detection.records import Post
from streams.codec import read_time

SITE = "https://www.reddit.com"
PLACEHOLDERS = frozenset({"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"})


class Item(Struct, gc=False):
    id: str
    subreddit: str
    created_utc: str | float
    author: str | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None
    link_id: str | None = None

    def post(self) -> Post:
        own_id = _bare(self.id)
        is_comment = self.title is None and (self.selftext is None or bool(self.link_id))
        thread = _bare(self.link_id or "") if is_comment else own_id
        board = f"r/{self.subreddit.removeprefix('r/')}" if self.subreddit else ""
        url = f"{SITE}/{board}/comments/{thread}/" if thread else ""
        return Post(
            id=f"t1_{own_id}" if is_comment else f"t3_{own_id}",
            board=board,
            created_at=read_time(self.created_utc),
            text=_real(self.body or self.selftext),
            title=_real(self.title),
            thread_id=thread and f"t3_{thread}",
            author=_real(self.author),
            url=f"{url}_/{own_id}/" if url and is_comment else url,
        )


def listed(listing: dict[str, Any]) -> Iterator[Any]:
    """The submissions and comments of an API listing, with the replies nested in them."""
    for child in listing["data"]["children"]:
        if child["kind"] in ("t1", "t3"):
            replies = child["data"].pop("replies", None)
            yield child["data"]
            if replies:
                yield from listed(replies)


def _bare(name: str) -> str:
    return name.rpartition("_")[2]


def _real(value: str | None) -> str:
    return "" if value is None or value in PLACEHOLDERS else value

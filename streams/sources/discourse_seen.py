"""Which of a Discourse's posts are new. A forum that is restored from a backup gives out ids again."""

from collections.abc import Collection

from msgspec import Struct

from detection.records import Post
from streams.formats.discourse import Item

REMEMBERED_POSTS = 50


class Restore(Struct):
    """The forum's latest restore from a backup."""

    number: int
    # The highest post id from before the restore, and the first topic that was opened after it.
    last_id: int
    first_topic_id: int | None = None

    def with_topics(self, fresh: Collection[Item]) -> "Restore":
        opened = min((item.topic_id for item in fresh if item.post_number == 1), default=None)
        return Restore(self.number, self.last_id, self.first_topic_id or opened)

    def rename(self, post: Post, item: Item) -> None:
        """Adds a suffix to reused ids, so that the post is not dropped as a duplicate of a lost one."""
        if item.id <= self.last_id:
            post.id += f"~{self.number}"
        if self.first_topic_id and item.topic_id >= self.first_topic_id:
            post.thread_id += f"~{self.number}"


class Seen:
    """The newest ids, with their dates. One between them may turn up late, when it is unhidden."""

    def __init__(self, dates: dict[int, float], now: float) -> None:
        self.dates = dates
        self.lowest_id, self.highest_id = min(dates, default=0), max(dates, default=0)
        self.newest_at = max((at for at in dates.values() if at <= now), default=now)

    def is_reused(self, item: Item) -> bool:
        if item.id in self.dates:
            return item.date > self.dates[item.id]
        return item.id < self.lowest_id and item.date > self.newest_at

    def is_fresh(self, item: Item) -> bool:
        return (item.id > self.lowest_id and item.id not in self.dates) or self.is_reused(item)

    def is_reached_by(self, item: Item) -> bool:
        """Whether all the posts below this one have been seen."""
        return item.id <= self.highest_id + 1 and item.date <= self.newest_at

    def after(self, walked: Collection[Item], reused_from: int | None) -> dict[int, float]:
        kept = {id: at for id, at in self.dates.items() if reused_from is None or id < reused_from}
        return dict(sorted((kept | {item.id: item.date for item in walked}).items())[-REMEMBERED_POSTS:])

"""Polls a Discourse forum's /posts.json.

It pages only backwards, so a poll walks back to the last post seen and holds what it finds until it gets
there. `before=N` gives the 50 posts below id N on new sites, and those among the 50 ids up to N on old ones.
"""

from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from detection.records import DAY, Post
from streams.codec import InvalidRecord, read_time
from streams.formats.discourse import Item
from streams.formats.names import board_at
from streams.http import Client, RequestError
from streams.sources.discourse_api import DiscourseApi
from streams.sources.discourse_categories import Categories
from streams.sources.discourse_seen import Restore, Seen
from streams.sources.poller import RESTORE_WARNING, PollResult
from streams.sources.settings import SourceSettings

PAGE_SIZE = 50
MAX_PAGES = 600
# How far a forum's clock may run ahead of ours.
CLOCK_SLACK_SECONDS = 600


class Position(Struct):
    # Where history starts.
    since: float
    # The newest ids, and their dates. Release 0.1.0 stored no dates.
    seen: list[int] = []
    dates: list[float] = []
    restore: Restore | None = None
    # By category id, the last part of its board's name.
    boards: dict[int, str] = {}


class _Walk(Struct):
    """What the pages of one poll have given so far."""

    items: dict[int, Item] = {}
    skipped: dict[str, str] = {}
    before: int | None = None
    pages: int = 0
    by_id_range: bool = False


class DiscoursePoller:
    kind: ClassVar[str] = "discourse"
    position_type: ClassVar[type[Struct]] = Position

    def __init__(self, client: Client, settings: SourceSettings, newest_post_at: float | None = None) -> None:
        self._api = DiscourseApi(client, settings)
        self._history_seconds = settings.history_days * DAY
        self._newest_post_at = newest_post_at
        self._walk = _Walk()
        self.site = board_at(self._api.site)
        # Whether the address names a category or the feed of latest topics, and not the whole forum.
        self.is_section = bool(self._api.category) or board_at(settings.url).endswith("/latest.rss")
        self.board = settings.board or (board_at(settings.url) if self.is_section else self.site)
        self._categories = Categories(self._api, settings, self.board)

    async def probe(self) -> None:
        await self._api.latest()

    async def step(self, position: Position | None, now: float) -> PollResult:
        position = position or Position(now - self._history_seconds)
        dates = position.dates or [(self._newest_post_at or now) + CLOCK_SLACK_SECONDS] * len(position.seen)
        walk, seen = self._walk, Seen(dict(zip(position.seen, dates, strict=True)), now)
        since = 0.0 if position.seen else position.since
        if not walk.pages:
            self._categories.clear_cache()
        page = self._items(await self._api.latest(walk.before))
        await self._categories.check_settings({item.category_id for item in page})
        await self._categories.look_up(item.category_id for item in page if seen.is_fresh(item))
        walk.items |= {item.id: item for item in page}
        walk.by_id_range |= any(item.id == walk.before for item in page)
        before = self._next_before(page, seen, since)
        if before and walk.pages + 1 < MAX_PAGES:
            walk.before, walk.pages = before, walk.pages + 1
            return PollResult(position, more=True, warnings=list(self._categories.warnings))

        # A failure during the walk may have cleared the categories' cache.
        await self._categories.look_up(
            item.category_id for item in walk.items.values() if seen.is_fresh(item)
        )
        result = self._result(position, seen, since)
        # More may have been written during a long walk.
        result.more = walk.pages > 0
        if before and position.seen:
            result.gaps.append(f"over {MAX_PAGES} pages were new, and the oldest were left out")
        self._walk = _Walk()
        return result

    def _result(self, position: Position, seen: Seen, since: float) -> PollResult:
        walked = [item for _, item in sorted(self._walk.items.items())]
        fresh, names, restore = list(filter(seen.is_fresh, walked)), dict(position.boards), position.restore
        boards = {item.id: self._categories.board_of(item.category_id, names) for item in fresh}
        result = PollResult(
            None, skipped=list(self._walk.skipped.values()), warnings=list(self._categories.warnings)
        )
        reused = [item.id for item in fresh if seen.is_reused(item) and item.post("", "") and boards[item.id]]
        if reused:
            earlier = restore or Restore(0, 0)
            restore = Restore(earlier.number + 1, max(earlier.last_id, seen.highest_id))
            result.warnings.append(RESTORE_WARNING)
        restore = restore and restore.with_topics(fresh)

        def to_post(item: Item) -> Post | None:
            if self._categories.is_undescribed(item.category_id):
                raise InvalidRecord("bad_field", f"the forum does not describe category {item.category_id}")
            board = boards[item.id]
            post = item.post(board, self._api.site) if board and item.date >= since else None
            if post and restore:
                restore.rename(post, item)
            return post

        result.add(fresh, to_post)
        dates = seen.after(walked, min(reused, default=None))
        result.position = Position(position.since, list(dates), list(dates.values()), restore, names)
        return result

    def _items(self, page: list[Any]) -> list[Item]:
        items = []
        for raw in page:
            try:
                item = msgspec.convert(raw, Item)
                read_time(item.created_at)
            except (msgspec.ValidationError, InvalidRecord) as error:
                self._walk.skipped[repr(raw)[:200]] = str(error)
            else:
                items.append(item)
        if page and not items and self._walk.before is None:
            raise RequestError("none of its posts has the fields of a Discourse post")
        return items

    def _next_before(self, page: list[Item], seen: Seen, since: float) -> int | None:
        """Where the next page starts, or None if the walk is over."""
        walk = self._walk
        older = [item for item in page if walk.before is None or item.id < walk.before]
        if older:
            lowest = min(older, key=lambda item: item.id)
            # A moved or imported post can be older than its id, so one old post does not end the history.
            has_history = lowest.date < since and sum(item.date < since for item in older) > 1
            return None if has_history or lowest.id <= 1 or seen.is_reached_by(lowest) else lowest.id
        floor = 0 if any(map(seen.is_reused, walk.items.values())) else seen.highest_id
        if walk.before and (seen.dates or walk.by_id_range) and walk.before - PAGE_SIZE > floor:
            return walk.before - PAGE_SIZE
        return None

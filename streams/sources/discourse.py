"""Polls a Discourse forum's /posts.json.

It pages only backwards, so a poll walks back to the last post seen and holds what it finds until it gets
there. `before=N` gives the 50 posts below id N on new sites, and those among the 50 ids up to N on old ones.
"""

import re
from typing import Any, ClassVar

import msgspec
from msgspec import Struct
from yarl import URL

from detection.records import DAY, Post
from streams.codec import InvalidRecord, read_time
from streams.formats.discourse import Item
from streams.formats.names import board_at
from streams.http import Client, RequestError
from streams.sources.poller import Haul
from streams.sources.settings import SourceSettings

PAGE_SIZE = 50
MAX_PAGES = 600

_FRONT_PAGES = re.compile(r"(?:/(?:posts\.json|latest|categories|top|new))?/*$")


class Position(Struct):
    # Where history starts.
    since: float
    # The newest ids. One between them may turn up late, when its post is unhidden or its write commits.
    seen: list[int] = []


class Category(Struct):
    id: int
    name: str
    slug: str
    # Private unless the site says otherwise.
    read_restricted: bool = True

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.slug.casefold())


class _Page(Struct):
    latest_posts: list[Any]


class _Site(Struct):
    categories: list[Category]


class _CategoryPage(Struct):
    category: Category


class _Walk(Struct):
    items: dict[int, Item] = {}
    skipped: dict[str, str] = {}
    before: int | None = None
    pages: int = 0
    by_id_range: bool = False


class DiscoursePoller:
    kind: ClassVar[str] = "discourse"
    position_type: ClassVar[type[Struct]] = Position

    def __init__(self, client: Client, settings: SourceSettings) -> None:
        self._client = client
        self._settings = settings
        url = URL(settings.url)
        self._root = str(url.with_path(_FRONT_PAGES.sub("", url.path))).rstrip("/")
        self._site = str(URL(self._root).with_user(None)).rstrip("/")
        key = settings.key()
        self._headers = {"Api-Key": key, "Api-Username": settings.api_username} if key else {}
        self._walk = _Walk()
        self._unchecked_names = settings.private_categories
        self.board = settings.board or board_at(self._site)
        # A site allows 200 requests a minute from an address, and 60 from all its keys together.
        self.pause_seconds = 1.5 if key else 0.35

    async def latest(self, before: int | None = None) -> list[Any]:
        query = {"before": before} if before else None
        return (
            await self._client.get_json(f"{self._root}/posts.json", _Page, query, self._headers)
        ).latest_posts

    async def step(self, position: Position | None, now: float) -> Haul:
        await self._check_category_names()
        position = position or Position(now - self._settings.history_days * DAY)
        walk, seen = self._walk, set(position.seen)
        since = 0.0 if seen else position.since
        page = self._items(await self.latest(walk.before))
        walk.items |= {item.id: item for item in page}
        walk.by_id_range |= any(item.id == walk.before for item in page)
        before = self._next_before(page, seen, since)
        if before and walk.pages + 1 < MAX_PAGES:
            walk.before, walk.pages = before, walk.pages + 1
            return Haul(position, more=True)

        oldest_seen = min(seen, default=0)
        fresh = [
            item for _, item in sorted(walk.items.items()) if item.id > oldest_seen and item.id not in seen
        ]
        boards = await self._boards({item.category_id for item in fresh})

        def to_post(item: Item) -> Post | None:
            board = boards.get(item.category_id)
            return item.post(board, self._site) if board and read_time(item.created_at) >= since else None

        # More may have been written during a long walk.
        haul = Haul(
            Position(position.since, sorted(seen | {item.id for item in fresh})[-PAGE_SIZE:]),
            more=walk.pages > 0,
        )
        haul.add(fresh, to_post)
        haul.skipped += walk.skipped.values()
        if before and seen:
            haul.gaps.append(f"over {MAX_PAGES} pages were new, and the oldest were left out")
        self._walk = _Walk()
        return haul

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

    def _next_before(self, page: list[Item], seen: set[int], since: float) -> int | None:
        """Where the next page starts, or None if the walk is over."""
        before, newest_seen = self._walk.before, max(seen, default=0)
        older = [item for item in page if before is None or item.id < before]
        if older:
            lowest = min(older, key=lambda item: item.id)
            # A moved or imported post can be older than its id, so one old post does not end the history.
            old_posts = sum(read_time(item.created_at) < since for item in older)
            has_history = read_time(lowest.created_at) < since and old_posts > 1
            return lowest.id if lowest.id > newest_seen + 1 and not has_history else None
        if before and (seen or self._walk.by_id_range) and before - PAGE_SIZE > newest_seen:
            return before - PAGE_SIZE
        return None

    async def _boards(self, category_ids: set[int | None]) -> dict[int | None, str]:
        """The board for each category that may be read. A key sees staff categories, so it has to ask."""
        settings = self._settings
        if not (self._headers or settings.board_per_category) or not category_ids:
            return dict.fromkeys(category_ids, self.board)
        boards: dict[int | None, str] = {}
        for category in await self._categories(category_ids):
            is_private = category.read_restricted and bool(self._headers)
            if not is_private or any(map(category.is_called, settings.private_categories)):
                is_apart = is_private or settings.board_per_category
                boards[category.id] = (
                    f"{self.board}/{category.slug or category.id}" if is_apart else self.board
                )
        return boards

    async def _check_category_names(self) -> None:
        if self._unchecked_names:
            categories = await self._categories(set())
            for name in self._unchecked_names:
                if not any(category.is_called(name) for category in categories):
                    raise RequestError(f"this key sees no category {name!r}: mend `private_categories`")
            self._unchecked_names = ()

    async def _categories(self, needed: set[int | None]) -> list[Category]:
        get = self._client.get_json
        categories = (await get(f"{self._root}/site.json", _Site, None, self._headers)).categories
        # A site with many categories lists only some.
        for missing in needed - {None} - {category.id for category in categories}:
            try:
                page = await get(f"{self._root}/c/{missing}/show.json", _CategoryPage, None, self._headers)
                categories.append(page.category)
            except RequestError as error:
                if not error.is_refusal:
                    raise
        return categories

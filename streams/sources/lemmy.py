"""Polls the posts and the comments of a Lemmy community, or of all that are local to an instance.

Both lists come newest first, so a poll walks back through each and holds what it finds until it is done.
"""

import re
from typing import Any, ClassVar

import msgspec
from msgspec import Struct
from yarl import URL

from detection.records import DAY
from streams.codec import InvalidRecord, read_time
from streams.formats.lemmy import Item
from streams.formats.names import board_at, digest
from streams.http import Client, RequestError
from streams.sources.client import AccessDenied
from streams.sources.poller import PollResult
from streams.sources.settings import SourceSettings

PAGE_SIZE = 50
MAX_PAGES = 100
# An item of another instance may arrive late, among those that have been read.
REMEMBERED_ITEMS = 500
LISTS = ("post", "comment")

_ADDRESS = re.compile(r"/c/(?P<page>[^/]+)/?|/feeds/c/(?P<feed>[^/]+)\.xml|/feeds/local\.xml|/?")
_NO_COMMUNITY = re.compile(rb'"error": ?"(?:couldnt_find_community|not_found)"')


class Position(Struct):
    # Where history starts.
    since: float
    # For each list, the dates of the newest items by the digests of their ids.
    seen: dict[str, dict[str, float]] = {}


class _Page(Struct):
    posts: list[Any] | None = None
    comments: list[Any] | None = None


class _Walk(Struct):
    """What the pages of one list, of posts or of comments, have given so far in this poll."""

    items: dict[str, Item] = {}
    skipped: dict[str, str] = {}
    pages: int = 0
    is_over: bool = False
    is_cut_short: bool = False


class LemmyPoller:
    kind: ClassVar[str] = "lemmy"
    position_type: ClassVar[type[Struct]] = Position
    site = ""

    def __init__(self, client: Client, settings: SourceSettings) -> None:
        url = URL(settings.url)
        self._client = client
        self._root = url.with_path("")
        self._address = _ADDRESS.fullmatch(url.path)
        self._history_seconds = settings.history_days * DAY
        self._walks = {name: _Walk() for name in LISTS}
        # Whether the address names a community or a feed, and not the whole instance.
        self.is_section = bool(self._address and url.path.strip("/"))
        self.board = settings.board or board_at(settings.url)

    async def probe(self) -> None:
        await self._page("post", 1)

    async def step(self, position: Position | None, now: float) -> PollResult:
        position = position or Position(now - self._history_seconds)
        for name, walk in self._walks.items():
            if not walk.is_over:
                await self._read_next_page(name, walk, position)
        if not all(walk.is_over for walk in self._walks.values()):
            return PollResult(position, more=True)

        after, site = Position(position.since), str(self._root.with_user(None)).rstrip("/")
        # More may have been written during a long walk.
        result = PollResult(after, more=any(walk.pages > 1 for walk in self._walks.values()))
        for name, walk in self._walks.items():
            seen, cutoff = position.seen.get(name, {}), _cutoff(position, name)
            fresh = {
                key: item for key, item in walk.items.items() if key not in seen and _date(item) >= cutoff
            }
            result.add(reversed(fresh.values()), lambda item: item.to_post(self.board, site))
            result.skipped += walk.skipped.values()
            if walk.is_cut_short and position.seen:
                result.gaps.append(f"more {name}s were new than the site lists: poll more often")
            dates = seen | {key: _date(item) for key, item in fresh.items()}
            after.seen[name] = dict(sorted(dates.items(), key=lambda pair: pair[1])[-REMEMBERED_ITEMS:])
        self._walks = {name: _Walk() for name in LISTS}
        return result

    async def _read_next_page(self, name: str, walk: _Walk, position: Position) -> None:
        listed = await self._page(name, walk.pages + 1)
        page = {}
        for raw in listed:
            try:
                item = msgspec.convert(raw, Item)
                page[digest(item.writing.unique_id)] = item
            except (msgspec.ValidationError, InvalidRecord) as error:
                walk.skipped[repr(raw)[:200]] = str(error)
        if listed and not page and not walk.pages:
            raise RequestError(f"none of its {name}s has the fields of Lemmy's")
        seen, cutoff = position.seen.get(name, {}), _cutoff(position, name)
        # Pinned posts come first, however old they are.
        last = [key for key, item in page.items() if not item.is_pinned][-1:]
        is_done = len(listed) < PAGE_SIZE or any(key in seen or _date(page[key]) < cutoff for key in last)
        walk.pages += 1
        # Lemmy 1.0 answers with the first page of comments, whichever is asked for.
        walk.is_cut_short = not is_done and (walk.pages == MAX_PAGES or page.keys() <= walk.items.keys())
        walk.is_over = is_done or walk.is_cut_short
        walk.items |= page

    async def _page(self, name: str, number: int) -> list[Any]:
        if not self._address:
            raise RequestError("give the address of a Lemmy instance or of a community", 404)
        community = self._address["page"] or self._address["feed"]
        query: dict[str, str | int] = {"sort": "New", "limit": PAGE_SIZE, "page": number}
        query |= {"type_": "All", "community_name": community} if community else {"type_": "Local"}
        try:
            page = await self._client.get_json(str(self._root / f"api/v3/{name}/list"), _Page, query)
        except RequestError as error:
            if community and _NO_COMMUNITY.search(error.body):
                raise AccessDenied(
                    "it has no such community; write another's as NAME@HOST", error.status
                ) from None
            raise
        if (listed := page.posts if name == "post" else page.comments) is None:
            raise RequestError("the reply is not the JSON that Lemmy sends", 200)
        return listed


def _date(item: Item) -> float:
    return read_time(item.writing.published)


def _cutoff(position: Position, name: str) -> float:
    """Items before this time were read already, or are older than the history that was asked for."""
    seen = position.seen.get(name, {})
    return min(seen.values()) if len(seen) >= REMEMBERED_ITEMS else position.since

"""Polls Hacker News.

History comes from the Algolia search, a thousand items a request. New items come from Firebase, one at a
time, because the search index can fall hours behind without saying so.
"""

import asyncio
from collections import OrderedDict
from typing import Any, ClassVar

import msgspec
from msgspec import Struct

from detection.records import DAY, HOUR
from streams.codec import InvalidRecord, decode_json
from streams.formats.hackernews import BOARD, DELAYED, Hit, Item
from streams.http import Client, RequestError
from streams.sources.poller import PollResult
from streams.sources.settings import HACKER_NEWS_API, HACKER_NEWS_SEARCH, SourceSettings

SEARCH_SPAN_SECONDS = 2 * HOUR
SEARCH_PAGE_SIZE = 1000
# The search is trusted only for items at least this old.
SEARCH_LAG_SECONDS = 600
ITEMS_PER_STEP = 200
CONCURRENT_REQUESTS = 10
# An author can delay a comment by ten minutes.
AWAIT_ITEM_SECONDS = 1800
MAX_AWAITED = 500
REMEMBERED_PARENTS = 100_000
MAX_THREAD_DEPTH = 100

_decode_item = msgspec.json.Decoder(Item | None).decode


class Position(Struct):
    # All up to this time and this id has been read, except for the awaited ids.
    until: float
    last_id: int = 0
    searching: bool = False
    # Ids that had no content yet, with the time at which they were first tried.
    awaited: dict[int, float] = {}


class _Results(Struct):
    hits: list[Any]
    total: int = msgspec.field(name="nbHits", default=0)


class HackerNewsPoller:
    kind: ClassVar[str] = "hackernews"
    position_type: ClassVar[type[Struct]] = Position
    site = ""

    def __init__(self, client: Client, settings: SourceSettings) -> None:
        self._client = client
        self._history_seconds = settings.history_days * DAY
        self._api = HACKER_NEWS_API if settings.is_hacker_news else settings.url.rstrip("/")
        self._search = settings.search_url or (HACKER_NEWS_SEARCH if settings.is_hacker_news else "")
        self._requests = asyncio.Semaphore(CONCURRENT_REQUESTS)
        self._parents: OrderedDict[int, int | None] = OrderedDict()
        self.board = settings.board or BOARD

    async def step(self, position: Position | None, now: float) -> PollResult:
        gaps = []
        if position and position.until < now - self._history_seconds - DAY:
            position, gaps = None, ["it was last read longer ago than `history_days`"]
        position = position or Position(now - self._history_seconds, searching=bool(self._search))
        if position.searching and position.until < now - SEARCH_LAG_SECONDS - 60:
            result = await self._read_history(position, now)
        else:
            result = await self._read_new(position, now)
        result.gaps += gaps
        for post in result.posts:
            post.board = self.board
        return result

    async def _read_history(self, position: Position, now: float) -> PollResult:
        start = int(position.until)
        end = before = int(min(start + SEARCH_SPAN_SECONDS, now - SEARCH_LAG_SECONDS))
        result = PollResult(None, more=True)
        hits: dict[int, Hit] = {}
        while True:
            results = await self._search_between(start, before)
            page = []
            for raw in results.hits:
                try:
                    page.append(msgspec.convert(raw, Hit, strict=False))
                except msgspec.ValidationError as error:
                    result.skipped.append(str(error))
            hits |= {hit.id: hit for hit in page}
            if results.total <= len(results.hits) or not page:
                break
            # The newest come first. The last second is asked for again, as the page may have ended within it.
            if (before := min(min(hit.created_at_i for hit in page) + 1, before - 1)) <= start:
                break
        for hit in hits.values():
            self._remember(hit.id, hit.story_id if hit.story_id != hit.id else None)
        result.add((hit for _, hit in sorted(hits.items())), Hit.post)
        result.position = Position(end, max([position.last_id, *hits]), searching=True)
        return result

    async def _search_between(self, start: int, before: int) -> _Results:
        query: dict[str, str | int] = {
            "tags": "(story,comment)",
            "numericFilters": f"created_at_i>{start - 1},created_at_i<{before}",
            "hitsPerPage": SEARCH_PAGE_SIZE,
        }
        try:
            return await self._client.get_json(f"{self._search.rstrip('/')}/search_by_date", _Results, query)
        except RequestError as error:
            message = f"the search for history failed (`history_days = 0` does without it): {error}"
            raise RequestError(message, error.status, error.wait_seconds) from None

    async def _read_new(self, position: Position, now: float) -> PollResult:
        newest_id = await self._client.get_json(f"{self._api}/maxitem.json", int)
        last_id = position.last_id or max(newest_id - (ITEMS_PER_STEP if self._history_seconds else 0), 0)
        new_ids = range(last_id + 1, min(last_id + ITEMS_PER_STEP, newest_id) + 1)
        result = PollResult(None, more=new_ids.stop <= newest_id)
        ids = sorted([*position.awaited, *new_ids])
        items = await self._fetch(ids, result.skipped)
        ready = [item for item in items.values() if item and item.text != DELAYED]
        threads = await self._threads_of(ready)

        result.add(ready, lambda item: item.post(str(threads[item.id])))
        unready = {
            id: position.awaited.get(id, now) for id in sorted(items.keys() - {item.id for item in ready})
        }
        awaited = [(id, since) for id, since in unready.items() if now - since < AWAIT_ITEM_SECONDS][
            -MAX_AWAITED:
        ]
        if len(awaited) < len(unready):
            result.gaps.append(f"{len(unready) - len(awaited)} items never got any content")
        result.position = Position(now, max(last_id, new_ids.stop - 1), awaited=dict(awaited))
        return result

    async def _fetch(self, ids: list[int], skipped: list[str]) -> dict[int, Item | None]:
        """None for an item that is not there yet, or failed while others came. Broken ones are left out."""
        items: dict[int, Item | None] = dict.fromkeys(ids)
        failures: list[RequestError] = []

        async def fetch(item_id: int) -> None:
            async with self._requests:
                if should_give_up():
                    return
                try:
                    reply = await self._client.get(f"{self._api}/item/{item_id}.json")
                    item = items[item_id] = decode_json(reply.body, _decode_item)
                except RequestError as error:
                    failures.append(error)
                except InvalidRecord as error:
                    skipped.append(str(error))
                    del items[item_id]
                else:
                    if item:
                        self._remember(item_id, item.answers)

        def should_give_up() -> bool:
            return len(failures) >= CONCURRENT_REQUESTS or any(error.is_throttle for error in failures)

        await asyncio.gather(*map(fetch, ids))
        if should_give_up():
            raise max(failures, key=lambda error: (error.is_throttle, error.wait_seconds))
        return items

    async def _threads_of(self, items: list[Item]) -> dict[int, int]:
        """Each item's story, or its highest ancestor that can be fetched. Parents are fetched by level."""
        tops = {item.id: item.id for item in items}
        asked: set[int] = set()
        for _ in range(MAX_THREAD_DEPTH):
            unknown = {top for top in tops.values() if top not in self._parents} - asked
            asked |= unknown
            await self._fetch(sorted(unknown), [])
            higher = {id: parent for id, top in tops.items() if (parent := self._parents.get(top))}
            if not higher:
                break
            tops |= higher
        return tops

    def _remember(self, item_id: int, parent: int | None) -> None:
        self._parents[item_id] = parent
        if len(self._parents) > REMEMBERED_PARENTS:
            self._parents.popitem(last=False)

"""The live page and its JSON API. They read the store, so any worker shows the boards of all."""

import asyncio
import time
from hashlib import blake2b
from typing import Annotated, Literal, TypeVar

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from burstwatch.lookup import look_up_phrase
from burstwatch.settings import Settings
from burstwatch.web.access import admit
from burstwatch.web.cards import Card, Detail, Listing, by_urgency, card, filtered
from burstwatch.web.document import document, policy
from detection.errors import BurstwatchError
from detection.messages import EventType
from state.boards import board_names, stale_boards
from state.events import label_histories, live_events
from state.store import Store, StoreUnavailable

# All readers share one reading of the store for this long,
CACHE_SECONDS = 1.0
# or for longer if reading would take more than this share of the core that the agents run on.
READING_SHARE = 0.05

Query = TypeVar("Query", bound=Struct)
Words = Annotated[str, Meta(max_length=100)]


class TopicsQuery(Struct, forbid_unknown_fields=True):
    board: str = ""
    type: EventType | Literal[""] = ""
    q: Words = ""
    limit: Annotated[int, Meta(ge=1)] = 100


class TermsQuery(Struct, forbid_unknown_fields=True):
    board: str
    q: Words


class Page:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._cards: list[Card] = []
        self._boards: list[str] = []
        self._stale: list[str] = []
        self._fresh_until = 0.0
        self._reading = asyncio.Lock()
        self._headers = {
            "Content-Security-Policy": f"{policy(connects=True)}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "private, no-cache",
        }

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, Handler] = {
            "/": self._document,
            "/api/topics": self._topics,
            "/api/topics/{topic_id}": self._topic,
            "/api/terms": self._terms,
        }
        return [web.get(path, self._guarded(handler)) for path, handler in handlers.items()]

    def _guarded(self, handler: Handler) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            try:
                admit(request, self._settings.address[0], self._settings.token)
                response = await handler(request)
            except web.HTTPError as error:
                response = web.json_response({"error": error.text}, status=error.status)
                if challenge := error.headers.get(hdrs.WWW_AUTHENTICATE):
                    response.headers[hdrs.WWW_AUTHENTICATE] = challenge
            except StoreUnavailable:
                response = web.json_response({"error": "the store is out of reach"}, status=503)
            response.headers.update(self._headers)
            return response

        return handle

    async def _document(self, request: web.Request) -> web.Response:
        return _reply(request, document().encode(), "text/html")

    async def _topics(self, request: web.Request) -> web.Response:
        query = _query(request, TopicsQuery)
        await self._refresh()
        topics, counts = filtered(self._cards, query.board, query.type, query.q)
        found = Listing(topics[: query.limit], counts, self._boards, self._stale)
        return _reply(request, msgspec.json.encode(found))

    async def _topic(self, request: web.Request) -> web.Response:
        topic_id = request.match_info["topic_id"]
        events = await live_events(self._store, [topic_id])
        labels = (await label_histories(self._store, [topic_id])).get(topic_id)
        if not (events and labels):
            raise web.HTTPNotFound(text="no live topic has this id; it may have closed")
        return _reply(request, msgspec.json.encode(Detail(events[0], labels)))

    async def _terms(self, request: web.Request) -> web.Response:
        query = _query(request, TermsQuery)
        await self._refresh()
        if query.board not in self._boards:
            raise web.HTTPNotFound(text=f"there is no board {query.board!r}")
        try:
            found = await look_up_phrase(self._store, query.board, self._settings.of(query.board), query.q)
        except StoreUnavailable:
            raise
        except BurstwatchError as error:
            raise web.HTTPNotFound(text=str(error)) from None
        return _reply(request, msgspec.json.encode(found))

    async def _refresh(self) -> None:
        async with self._reading:
            if time.monotonic() >= self._fresh_until:
                started = time.process_time()
                self._cards = by_urgency(map(card, await live_events(self._store)))
                self._boards = await board_names(self._store)
                self._stale = sorted(await stale_boards(self._store, self._boards, time.time()))
                pause = max(CACHE_SECONDS, (time.process_time() - started) / READING_SHARE)
                self._fresh_until = time.monotonic() + pause


def _query(request: web.Request, kind: type[Query]) -> Query:
    try:
        return msgspec.convert(dict(request.query), kind, strict=False)
    except msgspec.ValidationError as error:
        raise web.HTTPBadRequest(text=str(error).replace("`$.", "`")) from None


def _reply(request: web.Request, body: bytes, content_type: str = "application/json") -> web.Response:
    """With no body if the reader already has it, as is usual for a page that asks again and again."""
    tag = blake2b(body, digest_size=12).hexdigest()
    if any(known.value == tag for known in request.if_none_match or ()):
        response = web.Response(status=304)
    else:
        response = web.Response(body=body, content_type=content_type, charset="utf-8")
    response.etag = tag
    return response

"""The live page and its JSON API. They read the store, so any worker shows the boards of all."""

import time
from datetime import timedelta
from hashlib import blake2b
from typing import Annotated, Literal, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from msgspec import Meta, Struct

from burstwatch.explanations.lookup import look_up_phrase
from burstwatch.settings import Settings
from burstwatch.web.access import guarded
from burstwatch.web.cache import Cache
from burstwatch.web.cards import Card, Listing, filtered, past_card
from burstwatch.web.document import document, policy
from burstwatch.web.home import Home, home
from burstwatch.web.status import Live, read_live
from detection.errors import BurstwatchError
from detection.messages import EventType, utc
from state.events import events_between, find_topic
from state.store import Store, StoreUnavailable
from state.summaries import summarise

# All readers share a reading of the live topics for this long,
LIVE_SECONDS = 1.0
# and a summary or the history for this long, unless a topic, an incident or a board has changed its state.
SLOW_SECONDS = 60.0

Query = TypeVar("Query", bound=Struct)
Words = Annotated[str, Meta(max_length=100)]


class TopicsQuery(Struct, forbid_unknown_fields=True):
    board: str = ""
    type: EventType | Literal[""] = ""
    q: Words = ""
    limit: Annotated[int, Meta(ge=1)] = 100


class HistoryQuery(TopicsQuery):
    days: Annotated[int, Meta(ge=1, le=3660)] = 90


class SummaryQuery(Struct, forbid_unknown_fields=True):
    board: str = ""
    days: Annotated[int, Meta(ge=1, le=366)] = 1
    entries: Annotated[int, Meta(ge=1, le=50)] = 10


class TermsQuery(Struct, forbid_unknown_fields=True):
    board: str
    q: Words


class Page:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._lives = Cache[Live](LIVE_SECONDS)
        self._homes = Cache[Home](SLOW_SECONDS)
        self._histories = Cache[list[Card]](SLOW_SECONDS)

    def routes(self) -> list[web.RouteDef]:
        handlers: dict[str, Handler] = {
            "/": self._document,
            "/api/status": self._status,
            "/api/summary": self._summary,
            "/api/topics": self._topics,
            "/api/topics/{topic_id}": self._topic,
            "/api/history": self._history,
            "/api/terms": self._terms,
        }
        return [web.get(path, guarded(handler, self._settings)) for path, handler in handlers.items()]

    async def _document(self, request: web.Request) -> web.Response:
        response = _reply(request, document().encode(), "text/html")
        response.headers["Content-Security-Policy"] = f"{policy(connects=True)}; frame-ancestors 'none'"
        return response

    async def _status(self, request: web.Request) -> web.Response:
        return _reply(request, msgspec.json.encode((await self._live()).status))

    async def _summary(self, request: web.Request) -> web.Response:
        query = _query(request, SummaryQuery)
        live = await self._live(query.board or None)

        async def read() -> Home:
            boards = [query.board] if query.board else None
            summaries = await summarise(self._store, self._settings.of, time.time(), query.days, None, boards)
            return home(summaries, live.mutes, query.entries)

        found = await self._homes.get(read, (query.board, query.days, query.entries), live.version)
        return _reply(request, msgspec.json.encode(found))

    async def _topics(self, request: web.Request) -> web.Response:
        query, live = _query(request, TopicsQuery), await self._live()
        return _listing(request, query, live.cards, live)

    async def _history(self, request: web.Request) -> web.Response:
        query, live = _query(request, HistoryQuery), await self._live()

        async def read() -> list[Card]:
            now, boards = utc(time.time()), [query.board] if query.board else None
            events = await events_between(
                self._store, now - timedelta(query.days), now + timedelta(1), boards
            )
            return list(map(past_card, reversed(events)))

        cards = await self._histories.get(read, (query.board, query.days), live.version)
        return _listing(request, query, cards, live)

    async def _topic(self, request: web.Request) -> web.Response:
        if not (found := await find_topic(self._store, request.match_info["topic_id"])):
            raise web.HTTPNotFound(text="no topic has this id; it may be too new, or older than the history")
        return _reply(request, msgspec.json.encode(found))

    async def _terms(self, request: web.Request) -> web.Response:
        query = _query(request, TermsQuery)
        await self._live(query.board)
        try:
            found = await look_up_phrase(self._store, query.board, self._settings.of(query.board), query.q)
        except StoreUnavailable:
            raise
        except BurstwatchError as error:
            raise web.HTTPNotFound(text=str(error)) from None
        return _reply(request, msgspec.json.encode(found))

    async def _live(self, board: str | None = None) -> Live:
        """Refuses a board that is not known."""
        live = await self._lives.get(lambda: read_live(self._store, self._settings.notify.mutes, time.time()))
        if board is not None and board not in live.status.boards:
            raise web.HTTPNotFound(text=f"there is no board {board!r}")
        return live


def _listing(request: web.Request, query: TopicsQuery, cards: list[Card], live: Live) -> web.Response:
    topics, counts = filtered(cards, query.board, query.type, query.q)
    found = Listing(topics[: query.limit], counts, live.status.boards, live.stale_boards)
    return _reply(request, msgspec.json.encode(found))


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

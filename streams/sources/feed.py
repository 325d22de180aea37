"""Polls an RSS or Atom feed."""

from http import HTTPStatus
from typing import ClassVar

from msgspec import Struct
from yarl import URL

from detection.records import DAY, Post
from streams.formats.feed import entry_id, entry_post
from streams.formats.feed_xml import Entry, parse_feed
from streams.formats.names import board_at, digest
from streams.http import Client
from streams.sources.poller import Haul
from streams.sources.settings import SourceSettings

MAX_PAGES = 20
REMEMBERED_ENTRIES = 1000


class Position(Struct):
    # Entries dated before this are older than the history that was asked for.
    since: float
    # Digests of the entries' ids, the newest first.
    seen: list[str] = []
    # The headers that ask whether the feed has changed.
    conditions: dict[str, str] = {}


class FeedPoller:
    kind: ClassVar[str] = "feed"
    position_type: ClassVar[type[Struct]] = Position
    pause_seconds = 0.0

    def __init__(self, client: Client, settings: SourceSettings, url: str) -> None:
        self._client = client
        self._url = url
        self._history_seconds = settings.history_days * DAY
        self.board = settings.board or board_at(settings.url)

    async def step(self, position: Position | None, now: float) -> Haul:
        position = position or Position(now - self._history_seconds)
        reply = await self._client.get(self._url, headers=position.conditions)
        if reply.status == HTTPStatus.NOT_MODIFIED:
            return Haul(position)
        validators = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
        conditions = {
            ask: reply.headers[told]
            for ask, told in validators.items()
            if _is_plain(reply.headers.get(told, ""))
        }
        base = URL(reply.url).with_user(None)

        def to_post(entry: Entry) -> Post:
            return entry_post(entry, self.board, str(base.with_query(None)), seen_at=now)

        haul = Haul(None)
        seen = set(position.seen)
        listed: dict[str, Entry] = {}
        for pages in range(1, MAX_PAGES + 1):
            feed = parse_feed(reply.body)
            page = {digest(entry_id(entry)): entry for entry in feed.entries}
            unlisted = [key for key in page if key not in listed]
            listed |= page
            haul.add((page[key] for key in unlisted if key not in seen), to_post)
            reaches_back = haul.posts and haul.posts[-1].created_at < position.since
            if not unlisted or not seen.isdisjoint(page) or reaches_back:
                break
            next_page = URL(reply.url).join(URL(feed.next_page))
            if not feed.next_page or next_page.origin() != base.origin() or pages == MAX_PAGES:
                if seen:
                    haul.gaps.append(
                        "the whole feed was new, so older posts may have left it: poll more often"
                    )
                break
            reply = await self._client.get(str(next_page))
        haul.posts = [post for post in reversed(haul.posts) if post.created_at >= position.since]
        remembered = list(listed | dict.fromkeys(position.seen))[: max(REMEMBERED_ENTRIES, len(listed))]
        haul.position = Position(position.since, remembered, conditions)
        return haul


def _is_plain(header: str) -> bool:
    return bool(header) and header.isascii() and header.isprintable()

"""One source from poll to poll: its cursor, its health, and how long to wait."""

import logging
import random
import time
from http import HTTPStatus
from operator import attrgetter
from typing import Any

import msgspec

from detection.errors import BurstwatchError
from detection.records import Post
from streams.codec import MAX_NAME_LENGTH
from streams.formats.names import digest
from streams.http import RequestError
from streams.sources.client import SourceClient
from streams.sources.health import SourceHealth
from streams.sources.poller import Haul, Poller
from streams.sources.recognise import open_poller
from streams.sources.settings import SourceSettings

FIRST_RETRY_SECONDS = 2.0
MAX_RETRY_SECONDS = 300.0
# Between steps that follow at once. Hacker News's search allows 10,000 requests an hour.
PAUSE_SECONDS = 0.4

log = logging.getLogger(__name__)


class _Cursor(msgspec.Struct):
    kind: str
    position: Any
    # So that health is whole from the start, even if the source is down.
    boards: list[str]
    newest_post_at: float | None
    # The first release named no site in an id, and may have sent posts past its last stored cursor.
    has_bare_ids: bool = True
    # The source was of another kind, under which posts had other ids, up to this time.
    other_kind_until: float | None = None


class Source:
    def __init__(self, settings: SourceSettings, cursor: bytes | None, shares_board: bool = False) -> None:
        # A missing key is refused at start.
        settings.key()
        self.settings = settings
        self.cursor = cursor
        self.health = SourceHealth(name=settings.name, interval_seconds=settings.interval_seconds)
        self.wait_seconds = 0.0
        self._poller: Poller | None = None
        self._position: Any = None
        self._failures = 0
        self._was_up_to_date = False
        try:
            self._stored = msgspec.json.decode(cursor, type=_Cursor) if cursor else None
        except ValueError:
            raise BurstwatchError(f"the stored cursor of {settings.name} is damaged") from None
        if self._stored:
            self.health.boards = set(self._stored.boards)
            self.health.newest_post_at = self._stored.newest_post_at
        # On a shared board, bare ids would lose more posts than a crash can have left to be sent again.
        self._has_bare_ids = bool(self._stored and self._stored.has_bare_ids and not shares_board)
        self._other_kind_until = self._stored.other_kind_until if self._stored else None
        self.is_throttled = False

    async def step(self, client: SourceClient) -> Haul | None:
        """None after a failure, which is counted and sets `wait_seconds`."""
        try:
            poller = self._poller or await self._open(client)
            haul = await poller.step(self._position, time.time())
        except BurstwatchError as error:
            self._fail(error if isinstance(error, RequestError) else RequestError(str(error)), client)
            return None
        # Whatever one site sends, it stops no other. The error's own words might quote an address.
        except Exception as error:
            self._fail(RequestError(f"its reply could not be handled ({type(error).__name__})"), client)
            return None
        client.forget()
        self._prepare(haul, poller)
        interval = self.settings.interval_seconds
        self.wait_seconds = min(PAUSE_SECONDS, interval) if haul.more else interval
        # Or a source that only waits for its turn would count as stale.
        self.health.interval_seconds = max(interval, client.round_seconds)
        return haul

    def _prepare(self, haul: Haul, poller: Poller) -> None:
        if until := self._other_kind_until:
            # An API takes over from a feed that had no replies. A feed's dates are whole seconds.
            has_new_replies = poller.kind != "feed"
            haul.posts = [
                post
                for post in haul.posts
                if int(post.created_at) > int(until) or (has_new_replies and not post.title)
            ]
        now = time.time()
        # A board that the user has named may get the posts of other forums, from any process.
        is_shared = poller.site and self.settings.board not in (None, poller.site)
        for post in haul.posts:
            post.created_at = min(post.created_at, now)
            if is_shared and not self._has_bare_ids:
                _qualify(post, poller.site)
        haul.posts.sort(key=attrgetter("created_at"))
        self._has_bare_ids &= haul.more

    async def _open(self, client: SourceClient) -> Poller:
        poller = await open_poller(client, self.settings, self.health.newest_post_at)
        if self._stored and self._stored.kind != poller.kind:
            self._other_kind_until = self._stored.newest_post_at
        elif self._stored and self._stored.position:
            self._position = msgspec.convert(self._stored.position, poller.position_type, str_keys=True)
        self.health.kind = poller.kind
        log.info(
            "%s: reading it as %s%s",
            self.health.name,
            poller.kind,
            "" if self._position else ", history first",
        )
        if not self.settings.board_per_category:
            self.health.boards.add(poller.board)
        self._poller = poller
        return poller

    def cursor_after(self, haul: Haul) -> bytes:
        boards = self.health.boards | {post.board for post in haul.posts}
        kind, newest = self.health.kind or "", self._newest_after(haul)
        cursor = _Cursor(
            kind, haul.position, sorted(boards), newest, self._has_bare_ids, self._other_kind_until
        )
        return msgspec.json.encode(cursor)

    def _newest_after(self, haul: Haul) -> float | None:
        known = self.health.newest_post_at
        return max(haul.posts[-1].created_at, known or 0.0) if haul.posts else known

    def advance(self, haul: Haul, cursor: bytes) -> None:
        health = self.health
        if health.error:
            log.info("%s answers again", health.name)
        if not (haul.more or self._was_up_to_date):
            self._was_up_to_date = True
            log.info("%s is up to date; new posts: %d", health.name, health.posts + len(haul.posts))
        for gap in haul.gaps:
            log.warning("%s may have missed posts: %s", health.name, gap)
        for warning in haul.warnings:
            if warning not in health.warnings:
                log.warning("%s: %s", health.name, warning)
        if haul.skipped:
            log.warning(
                "%s: skipped %d broken items, such as %r", health.name, len(haul.skipped), haul.skipped[0]
            )
        self.cursor, self._position, self._failures = cursor, haul.position, 0
        health.boards.update(post.board for post in haul.posts)
        health.newest_post_at = self._newest_after(haul)
        health.last_success_at, health.error, health.catching_up = time.time(), None, haul.more
        health.warnings = haul.warnings
        health.posts += len(haul.posts)
        health.skipped += len(haul.skipped)
        health.gaps += len(haul.gaps)

    def _fail(self, error: RequestError, client: SourceClient) -> None:
        health, self.is_throttled = self.health, error.is_throttle
        if health.error != str(error):
            log.warning("%s: %s", health.name, error)
        health.error = str(error)
        health.stopped = error.status == HTTPStatus.GONE
        health.throttles += error.is_throttle
        health.errors += not error.is_throttle
        interval = self.settings.interval_seconds
        # A throttle that names no wait still asks for fewer requests, not for a quick retry.
        first = (
            interval if error.is_throttle and not error.wait_seconds else min(FIRST_RETRY_SECONDS, interval)
        )
        backoff = min(first * 2 ** min(self._failures, 20), max(MAX_RETRY_SECONDS, interval))
        self.wait_seconds = max(backoff * random.uniform(1, 1.25), error.wait_seconds)
        self._failures += 1
        if error.is_throttle and client.is_paced:
            # All the host's sources wait. This one does so in line, where it is first.
            client.pace.hold(self.wait_seconds)
            self.wait_seconds = 0.0
        else:
            client.forget()


def _qualify(post: Post, site: str) -> None:
    """Forums count their posts and threads from 1. An address or a URN is unique as it is."""

    def qualified(name: str) -> str:
        if not name or ":" in name:
            return name
        return f"{site}/{name}" if len(site + name) < MAX_NAME_LENGTH else digest(site, name)

    post.id, post.thread_id = qualified(post.id), qualified(post.thread_id)

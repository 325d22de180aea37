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
from streams.sources.poller import Poller, PollResult
from streams.sources.recognise import open_poller
from streams.sources.settings import SourceSettings

FIRST_RETRY_SECONDS = 2.0
MAX_RETRY_SECONDS = 300.0
# The pause between steps while more is waiting. Hacker News's search allows 10,000 requests an hour.
PAUSE_SECONDS = 0.4

log = logging.getLogger(__name__)


class _Cursor(msgspec.Struct):
    kind: str
    position: Any
    # Kept so that its health names its boards and newest post after a restart, even if the site is down.
    boards: list[str]
    newest_post_at: float | None
    # Release 0.1.0 sent ids without the site in front, and may have sent posts past its last stored cursor.
    # Ids stay bare until the source has caught up, so that those posts are still dropped as duplicates.
    has_bare_ids: bool = True
    # Up to this time the source was read as another kind, such as a feed, which gave its posts other ids.
    other_kind_until: float | None = None


class Source:
    def __init__(self, settings: SourceSettings, cursor: bytes | None, shares_board: bool = False) -> None:
        # Raises if the API key is missing, so that this shows at the start.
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
        # On a shared board bare ids collide with another forum's, which is worse than a few repeated posts.
        self._has_bare_ids = bool(self._stored and self._stored.has_bare_ids and not shares_board)
        self._other_kind_until = self._stored.other_kind_until if self._stored else None
        self.is_throttled = False

    async def step(self, client: SourceClient) -> PollResult | None:
        """None after a failure, which is counted and sets `wait_seconds`."""
        try:
            poller = self._poller or await self._open(client)
            result = await poller.step(self._position, time.time())
        except BurstwatchError as error:
            self._fail(error if isinstance(error, RequestError) else RequestError(str(error)), client)
            return None
        # One site's reply must not stop the other sources. The error's text may hold a secret address.
        except Exception as error:
            self._fail(RequestError(f"its reply could not be handled ({type(error).__name__})"), client)
            return None
        client.clear_cache()
        self._prepare(result, poller)
        interval = self.settings.interval_seconds
        self.wait_seconds = min(PAUSE_SECONDS, interval) if result.more else interval
        # Otherwise a source that is only waiting for its turn on a busy host would count as stale.
        self.health.interval_seconds = max(interval, client.round_seconds)
        return result

    def _prepare(self, result: PollResult, poller: Poller) -> None:
        if until := self._other_kind_until:
            # Older posts were sent under other ids, and would count twice. Replies are kept, since a feed
            # had none. Dates are compared in whole seconds, as a feed gives them.
            has_new_replies = poller.kind != "feed"
            result.posts = [
                post
                for post in result.posts
                if int(post.created_at) > int(until) or (has_new_replies and not post.title)
            ]
        now = time.time()
        # A board that the user has named may get the posts of other forums, from any process.
        is_shared = poller.site and self.settings.board not in (None, poller.site)
        for post in result.posts:
            post.created_at = min(post.created_at, now)
            if is_shared and not self._has_bare_ids:
                _qualify(post, poller.site)
        result.posts.sort(key=attrgetter("created_at"))
        self._has_bare_ids &= result.more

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

    def cursor_after(self, result: PollResult) -> bytes:
        boards = self.health.boards | {post.board for post in result.posts}
        kind, newest = self.health.kind or "", self._newest_after(result)
        cursor = _Cursor(
            kind, result.position, sorted(boards), newest, self._has_bare_ids, self._other_kind_until
        )
        return msgspec.json.encode(cursor)

    def _newest_after(self, result: PollResult) -> float | None:
        known = self.health.newest_post_at
        return max(result.posts[-1].created_at, known or 0.0) if result.posts else known

    def advance(self, result: PollResult, cursor: bytes) -> None:
        health = self.health
        if health.error:
            log.info("%s answers again", health.name)
        if not (result.more or self._was_up_to_date):
            self._was_up_to_date = True
            log.info("%s is up to date; new posts: %d", health.name, health.posts + len(result.posts))
        for gap in result.gaps:
            log.warning("%s may have missed posts: %s", health.name, gap)
        for warning in result.warnings:
            if warning not in health.warnings:
                log.warning("%s: %s", health.name, warning)
        if result.skipped:
            log.warning(
                "%s: skipped %d broken items, such as %r", health.name, len(result.skipped), result.skipped[0]
            )
        self.cursor, self._position, self._failures = cursor, result.position, 0
        health.boards.update(post.board for post in result.posts)
        health.newest_post_at = self._newest_after(result)
        health.last_success_at, health.error, health.catching_up = time.time(), None, result.more
        health.warnings = result.warnings
        health.posts += len(result.posts)
        health.skipped += len(result.skipped)
        health.gaps += len(result.gaps)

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
            # All the host's sources must wait. This one waits in the host's queue, where it stays first.
            client.pace.hold(self.wait_seconds)
            self.wait_seconds = 0.0
        else:
            client.clear_cache()


def _qualify(post: Post, site: str) -> None:
    """Puts the site in front of its ids, since every forum counts from 1. A URL or URN needs none."""

    def qualified(name: str) -> str:
        if not name or ":" in name:
            return name
        return f"{site}/{name}" if len(site + name) < MAX_NAME_LENGTH else digest(site, name)

    post.id, post.thread_id = qualified(post.id), qualified(post.thread_id)

"""One source from poll to poll: its cursor, its health, and how long to wait."""

import logging
import random
import time
from http import HTTPStatus
from operator import attrgetter
from typing import Any

import msgspec

from detection.errors import BurstwatchError
from streams.http import Client, RequestError
from streams.sources.health import SourceHealth
from streams.sources.poller import Haul, Poller
from streams.sources.recognise import open_poller
from streams.sources.settings import SourceSettings

FIRST_RETRY_SECONDS = 2.0
MAX_RETRY_SECONDS = 300.0

log = logging.getLogger(__name__)


class _Cursor(msgspec.Struct):
    kind: str
    position: Any
    # So that health is whole from the start, even if the source is down.
    boards: list[str]
    newest_post_at: float | None


class Source:
    def __init__(self, settings: SourceSettings, cursor: bytes | None) -> None:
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

    async def step(self, client: Client) -> Haul | None:
        """None after a failure, which is counted and sets `wait_seconds`."""
        try:
            poller = self._poller or await self._open(client)
            haul = await poller.step(self._position, time.time())
        except BurstwatchError as error:
            self._fail(error if isinstance(error, RequestError) else RequestError(str(error)))
            return None
        # Whatever one site sends, it stops no other. The error's own words might quote an address.
        except Exception as error:
            self._fail(RequestError(f"its reply could not be handled ({type(error).__name__})"))
            return None
        now = time.time()
        for post in haul.posts:
            post.created_at = min(post.created_at, now)
        haul.posts.sort(key=attrgetter("created_at"))
        interval = self.settings.interval_seconds
        self.wait_seconds = min(poller.pause_seconds, interval) if haul.more else interval
        return haul

    async def _open(self, client: Client) -> Poller:
        poller = await open_poller(client, self.settings)
        if self._stored and self._stored.position and self._stored.kind == poller.kind:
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
        cursor = _Cursor(self.health.kind or "", haul.position, sorted(boards), self._newest_after(haul))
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
        if haul.skipped:
            log.warning(
                "%s: skipped %d broken items, such as %r", health.name, len(haul.skipped), haul.skipped[0]
            )
        self.cursor, self._position, self._failures = cursor, haul.position, 0
        health.boards.update(post.board for post in haul.posts)
        health.newest_post_at = self._newest_after(haul)
        health.last_success_at, health.error, health.catching_up = time.time(), None, haul.more
        health.posts += len(haul.posts)
        health.skipped += len(haul.skipped)
        health.gaps += len(haul.gaps)

    def _fail(self, error: RequestError) -> None:
        health = self.health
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

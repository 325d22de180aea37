"""Polls many sources at once, and moves each one's cursor only when its posts are stored."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing

from detection.errors import BurstwatchError
from detection.records import Post
from streams.formats.names import board_at
from streams.sources.client import SourceClient
from streams.sources.health import SourceHealth
from streams.sources.pacing import Pace
from streams.sources.settings import SourceSettings
from streams.sources.source import Source
from streams.tasks import end

CHECK_TRIES, LONGEST_CHECK_WAIT_SECONDS = 4, 100.0

# Gets a source's name, its new posts (oldest first, maybe none) and the cursor to store with them.
Deliver = Callable[[str, list[Post], bytes], Awaitable[None]]


class SourceRunner:
    """`cursors` are those last given to `deliver`, by source name. `health` is updated in place."""

    def __init__(
        self, sources: Sequence[SourceSettings], deliver: Deliver, cursors: Mapping[str, bytes] | None = None
    ) -> None:
        refuse_repeats(sources)
        boards = Counter(settings.board or board_at(settings.url) for settings in sources)
        self._sources = [
            Source(settings, (cursors or {}).get(settings.name), boards[settings.board or ""] > 1)
            for settings in sources
        ]
        self._paces: dict[str, Pace] = {}
        self._deliver = deliver
        self._delivering = asyncio.Lock()
        self.health = [source.health for source in self._sources]

    async def run(self) -> None:
        """Runs until cancelled, or until `deliver` raises. Calls to that never overlap."""
        tasks = [asyncio.create_task(self._follow(source)) for source in self._sources]
        try:
            await asyncio.gather(*tasks)
            # Sources that are gone stay in `health`, where the operator can see them.
            await asyncio.Future()
        finally:
            await end(tasks)

    def current_until(self) -> dict[str, float]:
        """For each board, the time up to which all of its sources count as current."""
        boards: dict[str, float] = {}
        for health in self.health:
            for board in health.boards:
                boards[board] = min(health.current_until, boards.get(board, math.inf))
        return boards

    async def _follow(self, source: Source) -> None:
        async with aclosing(SourceClient(source.settings, self._paces)) as client:
            while not source.health.stopped:
                if result := await source.step(client):
                    cursor = source.cursor_after(result)
                    if result.posts or cursor != source.cursor:
                        async with self._delivering:
                            await self._deliver(source.health.name, result.posts, cursor)
                    source.advance(result, cursor)
                await asyncio.sleep(source.wait_seconds)


def refuse_repeats(sources: Sequence[SourceSettings]) -> None:
    for name, count in Counter(settings.name for settings in sources).items():
        if count > 1:
            raise BurstwatchError(f"the source {name} is listed twice")


async def check_source(settings: SourceSettings, paces: dict[str, Pace] | None = None) -> SourceHealth:
    """Takes the first step of a poll and delivers nothing. The source works if `error` is None.

    Checks that run together share their `paces`. A throttled one tries again, unless the wait is long.
    """
    source = Source(settings, None)
    async with aclosing(SourceClient(settings, {} if paces is None else paces)) as client:
        for _ in range(CHECK_TRIES):
            if result := await source.step(client):
                source.advance(result, source.cursor_after(result))
            if (
                result
                or not source.is_throttled
                or client.pace.requested_wait_seconds > LONGEST_CHECK_WAIT_SECONDS
            ):
                break
            await asyncio.sleep(source.wait_seconds)
    return source.health

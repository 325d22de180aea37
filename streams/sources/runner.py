"""Polls many sources at once, and moves each one's cursor only when its posts are safe."""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing

from detection.errors import BurstwatchError
from detection.records import Post
from streams.http import Client
from streams.sources.health import SourceHealth
from streams.sources.settings import SourceSettings
from streams.sources.source import Source
from streams.tasks import end

# Gets a source's name, its new posts (oldest first, maybe none) and the cursor to store with them.
Deliver = Callable[[str, list[Post], bytes], Awaitable[None]]


class SourceRunner:
    """`cursors` are those last given to `deliver`, by source name. `health` is updated in place."""

    def __init__(
        self, sources: Sequence[SourceSettings], deliver: Deliver, cursors: Mapping[str, bytes] | None = None
    ) -> None:
        for name, count in Counter(settings.name for settings in sources).items():
            if count > 1:
                raise BurstwatchError(f"the source {name} is listed twice")
        self._sources = [Source(settings, (cursors or {}).get(settings.name)) for settings in sources]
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
        async with aclosing(Client(source.settings.timeout_seconds)) as client:
            while not source.health.stopped:
                if haul := await source.step(client):
                    cursor = source.cursor_after(haul)
                    if haul.posts or cursor != source.cursor:
                        async with self._delivering:
                            await self._deliver(source.health.name, haul.posts, cursor)
                    source.advance(haul, cursor)
                await asyncio.sleep(source.wait_seconds)


async def check_source(settings: SourceSettings) -> SourceHealth:
    """Takes the first step of a poll and delivers nothing. The source works if `error` is None."""
    source = Source(settings, None)
    async with aclosing(Client(settings.timeout_seconds)) as client:
        if haul := await source.step(client):
            source.advance(haul, source.cursor_after(haul))
    return source.health

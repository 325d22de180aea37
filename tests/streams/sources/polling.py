"""Runs sources as `watch` would, keeping what they deliver."""

import asyncio
import re
from contextlib import asynccontextmanager, suppress

from streams.sources.runner import SourceRunner
from streams.sources.settings import SourceSettings


def quick(url, **settings):
    return SourceSettings(url=url, **{"interval_seconds": 0.005, "timeout_seconds": 5, **settings})


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.005)


class Inbox:
    """Outlives a runner, as a store would."""

    def __init__(self):
        self.posts = []
        self.cursors = {}

    @property
    def ids(self):
        """The numbers that the forum gave them."""
        return [int(re.search(r"(\d+)(?:[#~].*)?$", post.id)[1]) for post in self.posts]

    async def deliver(self, name, posts, cursor):
        self.posts += posts
        self.cursors[name] = cursor

    @asynccontextmanager
    async def running(self, *sources):
        runner = SourceRunner(sources, self.deliver, self.cursors)
        task = asyncio.create_task(runner.run())
        try:
            yield runner
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def catch_up(self, source):
        """Starts a runner, lets it catch up, and stops it. Returns the source's health."""
        async with self.running(source) as runner:
            await until(lambda: not runner.health[0].catching_up)
        return runner.health[0]

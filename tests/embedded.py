"""The embedded pipeline on a state file, run a script at a time."""

import asyncio
import math
from contextlib import aclosing, asynccontextmanager

import msgspec

from agents.pipeline import Pipeline
from burstwatch.runtime.running import prepare
from burstwatch.settings import Settings
from state.journal import StoredJournal
from state.sqlite import SqliteStore
from streams.local import LocalBroker
from streams.topics import DEAD_LETTERS, EVENTS, POSTS
from tests.deployment import by_board, day_counts


@asynccontextmanager
async def in_background(app):
    """Runs the app from when it has started until the block ends, and raises what crashed it."""
    started = asyncio.get_running_loop().create_future()

    @app.task
    async def note_start():
        started.set_result(None)

    running = asyncio.create_task(app.run())
    await asyncio.wait([started, running], return_when=asyncio.FIRST_COMPLETED)
    try:
        yield app
    finally:
        app.request_stop()
        await running


class FailingStore(SqliteStore):
    def __init__(self, path, before_write):
        super().__init__(path)
        self._before_write = before_write

    async def write(self, changes, guard=None):
        self._before_write(changes)
        await super().write(changes, guard)


class Embedded:
    """Gathers what it publishes over any number of runs."""

    def __init__(self, path):
        self.path = path
        self.heard = {POSTS: [], EVENTS: [], DEAD_LETTERS: []}

    def run(self, script, *, live=False, budget_bytes=math.inf, before_write=lambda _: None, **settings):
        """Awaits `script(self)` beside the agents, and returns its result."""
        results = []

        async def job():
            await self.broker.drain()
            results.append(await script(self))

        async def run():
            async with aclosing(FailingStore(self.path, before_write)) as self.store:
                listeners = {stream: heard.extend for stream, heard in self.heard.items()}
                self.broker = LocalBroker(StoredJournal(self.store), listeners)
                own = Settings(**settings)
                self.pipeline = Pipeline(
                    self.broker, self.store, own.of, prepare(own), live=live, budget_bytes=budget_bytes
                )
                await self.pipeline.run(job)

        asyncio.run(run())
        return results[0]

    async def send(self, *batches):
        for records in batches:
            await self.broker.publish({POSTS: records})
            await self.broker.drain()

    def play(self, *batches, **options):
        self.run(lambda _: self.send(*batches), **options)

    def look(self, look):
        return self.run(lambda _: look(self.store))

    def results(self):
        boards = {record.board for record in self.heard[POSTS]}
        events = msgspec.json.decode(msgspec.json.encode(self.heard[EVENTS]))
        return by_board(events), self.look(lambda store: day_counts(store, boards))

"""The agents of one process, from start to stop. The same class runs embedded and in a cluster."""

import asyncio
import gc
import logging
import signal
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, TypeVar

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agents import metrics
from agents.agent import Agent, Processor
from agents.app import App, Handler
from agents.burst import BurstProcessor
from agents.classifier import ClassifierProcessor
from detection.classifier import Classifier
from detection.errors import BurstwatchError
from detection.settings import BoardSettings
from state.store import Store
from streams.broker import Broker
from streams.topics import POSTS, TOPICS, Stream, T

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Processor[Any])

READY_SECONDS = 10
HEALTHY_SECONDS = 60
STOP_SECONDS = 20


class Pipeline:
    """Add agents and routes, then `run`.

    Unless it is `live`, it works through a fixed input: no ticks, no checkpoints unless `checkpoint` is
    called, and signals keep their usual effect.
    """

    def __init__(
        self,
        broker: Broker,
        store: Store,
        settings_of: Callable[[str], BoardSettings],
        classifier: Classifier,
        *,
        live: bool = True,
        address: tuple[str, int] | None = None,
    ) -> None:
        self.broker = broker
        self.store = store
        self.web = web.Application()
        self.web.router.add_get("/metrics", self._metrics)
        self.web.router.add_get("/healthz", self._health)
        self.web.router.add_get("/readyz", self._readiness)
        self._live = live
        self._address = address
        self._plans: list[tuple[str, Stream[Any], Callable[[int], Processor[Any]]]] = []
        self._agents: list[Agent[Any]] = []
        self._stopping = asyncio.Event()
        self._started_at = time.monotonic()
        self.add_agent("burst", POSTS, lambda part: BurstProcessor(part, broker, store, settings_of, live))
        self.add_agent("classifier", TOPICS, lambda part: ClassifierProcessor(part, store, classifier))

    def add_agent(self, name: str, stream: Stream[T], processor_for: Callable[[int], Processor[T]]) -> None:
        """`name` names its consumer group and its lease. It gets a processor for each partition it takes."""
        self._plans.append((name, stream, processor_for))

    def processors(self, kind: type[P]) -> Iterator[P]:
        for agent in self._agents:
            yield from (held.processor for held in agent.held.values() if isinstance(held.processor, kind))

    def stop(self) -> None:
        """Makes `run` finish its batches, checkpoint and return."""
        self._stopping.set()

    async def checkpoint(self) -> None:
        for agent in self._agents:
            await agent.checkpoint()

    async def run(self, *jobs: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Runs the jobs beside the agents until one returns, `stop` is called, or SIGINT or SIGTERM comes.

        The first error of any of them ends them all, and is raised.
        """
        # Batches make many short-lived objects and no cycles.
        gc.set_threshold(100_000)
        app = App(self._address)
        for name, stream, processor_for in self._plans:
            feed = await self.broker.feed(stream, name)
            self._agents.append(Agent(name, feed, self.broker, self.store, processor_for))
        handlers = {agent: app.host(agent) for agent in self._agents}
        try:
            await app.start()
            consumers = [asyncio.create_task(self._consume(*pair)) for pair in handlers.items()]
            await self._supervise(consumers, [job() for job in jobs])
        finally:
            await app.stop()

    async def _consume(self, agent: Agent[Any], hand: Handler) -> None:
        while not self._stopping.is_set():
            if batches := await agent.fetch():
                await hand(batches)

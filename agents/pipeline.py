"""The agents of one process, from start to stop. The same class runs embedded and in a cluster."""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, TypeVar

from agents.agent import Agent
from agents.app import App, Handler
from agents.burst import BurstProcessor, OnOutput
from agents.classifier import ClassifierProcessor
from agents.processor import Processor
from detection.classifier import Classifier
from detection.detector import Detector
from detection.settings import BoardSettings
from state.store import Store, StoreUnavailable
from streams.broker import Broker
from streams.tasks import end
from streams.topics import POSTS, TOPICS, Stream, T

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Processor[Any])
Job = Callable[[], Coroutine[Any, Any, Any]]

STALL_SECONDS = 15
STOP_SECONDS = 18
# For tasks to end once nothing more is stored. An error is not kept waiting longer.
END_SECONDS = 2


class Pipeline:
    """Add any further agents, then `run`.

    A `live` one follows the wall clock: quiet boards get ticks.
    One that is not `storing` makes no checkpoints. Quiet boards beyond `budget_bytes` are left in the store.
    """

    def __init__(
        self,
        broker: Broker,
        store: Store,
        settings_of: Callable[[str], BoardSettings],
        classifier: Classifier,
        *,
        live: bool = True,
        storing: bool = True,
        budget_bytes: float = math.inf,
        on_output: OnOutput | None = None,
    ) -> None:
        self.broker = broker
        self.store = store
        self.settings_of = settings_of
        self.agents: list[Agent[Any]] = []
        self._live = live
        self._storing = storing
        self._budget_bytes = budget_bytes
        self._plans: list[tuple[str, Stream[Any], Callable[[int], Processor[Any]]]] = []
        self._stopping = asyncio.Event()

        def burst(partition: int) -> BurstProcessor:
            detector = Detector(settings_of, is_stored=storing)
            return BurstProcessor(partition, detector, broker, store, live, on_output)

        self.add_agent("burst", POSTS, burst)
        self.add_agent(
            "classifier", TOPICS, lambda part: ClassifierProcessor(part, store, classifier, settings_of)
        )

    def add_agent(self, name: str, stream: Stream[T], processor_for: Callable[[int], Processor[T]]) -> None:
        """`name` names its consumer group and its lease. It gets a processor for each partition it takes."""
        self._plans.append((name, stream, processor_for))

    def processors(self, kind: type[P]) -> Iterator[P]:
        for agent in self.agents:
            yield from (held.processor for held in agent.held.values() if isinstance(held.processor, kind))

    def idle_agents(self, seconds: float) -> list[str]:
        """Those that have been unable to work for this long, or have yet to begin."""
        return [agent.name for agent in self.agents if agent.working_at < time.monotonic() - seconds]

    def stop(self) -> None:
        """Makes `run` finish its batches, checkpoint and return."""
        self._stopping.set()

    async def checkpoint(self) -> None:
        for agent in self.agents:
            await agent.checkpoint()

    async def run(self, *jobs: Job) -> None:
        """Runs the jobs beside the agents until one of them returns or `stop` is called.

        The first error of a job or an agent ends them all, and is raised.
        """
        for name, stream, processor_for in self._plans:
            feed = await self.broker.feed(stream, name)
            self.agents.append(Agent(name, feed, self.broker, self.store, processor_for, self._budget_bytes))
        app = App()
        handlers = {agent: app.host(agent) for agent in self.agents}
        await app.start()
        loops = {agent: self._start_loops(agent, hand) for agent, hand in handlers.items()}
        others = [asyncio.create_task(job()) for job in (*jobs, self._report_stalls, self._stopping.wait)]
        tasks = [*others, *(task for some in loops.values() for task in some)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            await self._finish(others, loops)
        finally:
            await asyncio.wait([asyncio.create_task(end(tasks))], timeout=END_SECONDS)
            await asyncio.wait([asyncio.create_task(app.stop())], timeout=END_SECONDS)

    def _start_loops(self, agent: Agent[Any], hand: Handler) -> list[asyncio.Task[None]]:
        async def consume() -> None:
            while True:
                if batches := await agent.fetch():
                    await hand(batches)

        loops = [consume, agent.keep_checkpointing] if self._storing else [consume]
        return [asyncio.create_task(loop()) for loop in loops]

    async def _report_stalls(self) -> None:
        """Clients wait for Kafka in silence, wherever they happen to be."""
        stalled: list[str] = []
        while True:
            await asyncio.sleep(STALL_SECONDS)
            earlier, stalled = stalled, self.idle_agents(STALL_SECONDS)
            if self._live and stalled != earlier:
                if stalled:
                    log.warning("%s: waiting for the broker or the store", ", ".join(stalled))
                else:
                    log.info("all agents are working again")

    async def _finish(
        self, jobs: list[asyncio.Task[Any]], loops: dict[Agent[Any], list[asyncio.Task[None]]]
    ) -> None:
        try:
            async with asyncio.timeout(STOP_SECONDS):
                await _cancel(jobs)
                for agent, tasks in loops.items():
                    async with agent.paused():
                        await _cancel(tasks)
                    if self._storing:
                        await agent.checkpoint()
        except (TimeoutError, StoreUnavailable):
            log.warning("stopping without a last checkpoint; the next start repeats the work since the last")


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    """An error that comes while stopping is still an error."""
    if errors := await end(tasks):
        raise errors[0]

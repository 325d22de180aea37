"""The agents of one process. The same app runs over a file, embedded and in a cluster."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import faust
from mode import ServiceT

from agents.app import App
from agents.burst import BurstProcessor, OnOutput
from agents.classifier import ClassifierProcessor
from agents.consumer import Consumer, ConsumerChannel
from agents.processor import Processor
from detection.classifier import Classifier
from detection.detector import Detector
from detection.settings import BoardSettings
from state.store import Store
from streams.broker import Broker, PolledBatch
from streams.topics import POSTS, TOPICS, Stream, T

log = logging.getLogger(__name__)

P = TypeVar("P", bound=Processor[Any])

STALL_SECONDS = 15


class Pipeline(App):
    """It has the burst agent and the classifier agent. Add any others, then `run`.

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
        super().__init__()
        self.broker = broker
        self.store = store
        self.settings_of = settings_of
        # One for each agent, in the order in which messages flow through them.
        self.consumers: list[Consumer[Any]] = []
        self._storing = storing
        self._budget_bytes = budget_bytes
        self._stalled: list[str] = []

        def burst(partition: int) -> BurstProcessor:
            detector = Detector(settings_of, is_stored=storing, lists_posts=on_output is not None)
            return BurstProcessor(partition, detector, broker, store, live, on_output)

        self.add_agent("burst", POSTS, burst)
        self.add_agent(
            "classifier", TOPICS, lambda part: ClassifierProcessor(part, store, classifier, settings_of)
        )
        if live:
            self.timer(STALL_SECONDS)(self._report_stalls)

    def add_agent(self, name: str, stream: Stream[T], processor_for: Callable[[int], Processor[T]]) -> None:
        """`name` names its consumer group and its lease. It gets a processor for each partition it takes."""
        consumer = Consumer(
            name, stream, self.broker, self.store, processor_for, self._storing, self._budget_bytes
        )
        self.consumers.append(consumer)

        @self.agent(ConsumerChannel(self, consumer), name=name)
        async def agent(polls: faust.StreamT[list[PolledBatch[T]]]) -> None:
            async for batches in polls:
                await consumer.handle(batches)

    def on_init_dependencies(self) -> Iterable[ServiceT]:
        """All consumers subscribe before any agent runs, or the embedded broker would drop its messages."""
        *web, agents = super().on_init_dependencies()
        return [*web, *self.consumers, agents]

    async def drain(self) -> None:
        await super().drain()
        for consumer in self.consumers:
            await consumer.stop()

    async def checkpoint(self) -> None:
        for consumer in self.consumers:
            await consumer.checkpoint()

    def processors(self, kind: type[P]) -> Iterator[P]:
        for consumer in self.consumers:
            for partition in consumer.assignment.partitions.values():
                if isinstance(partition.processor, kind):
                    yield partition.processor

    def idle_agents(self, seconds: float) -> list[str]:
        """Those that have been unable to work for this long, or have yet to begin."""
        return [its.name for its in self.consumers if its.working_at < time.monotonic() - seconds]

    async def _report_stalls(self) -> None:
        """Kafka's clients wait for a broker without saying so."""
        earlier, self._stalled = self._stalled, self.idle_agents(STALL_SECONDS)
        if self._stalled and self._stalled != earlier:
            log.warning("%s: waiting for the broker or the store", ", ".join(self._stalled))
        elif earlier and not self._stalled:
            log.info("all agents are working again")

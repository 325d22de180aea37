"""The ways to run the pipeline: over a fixed input, embedded and live, and in a cluster."""

import asyncio
import gc
import logging
import signal
import threading
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from agents.app import Job
from agents.budget import map_large_blocks
from agents.burst import OnOutput
from agents.pipeline import Pipeline
from burstwatch import terminal
from burstwatch.runtime import exiting
from burstwatch.runtime.servers import open_kafka, open_store
from burstwatch.settings import Settings
from detection.classifier import Classifier
from detection.detector import warm_up
from detection.errors import BurstwatchError
from detection.jit.compiled import is_cold
from detection.models import load_models
from detection.records import Record
from state.journal import StoredJournal
from state.sqlite import SqliteStore
from state.store import Store
from streams.local import Listeners, LocalBroker
from streams.models import load_model
from streams.topics import POSTS

if TYPE_CHECKING:
    from aiohttp.web import RouteDef

log = logging.getLogger(__name__)

MB = 1_000_000


def play(
    batches: Iterable[Sequence[Record]],
    settings: Settings,
    listeners: Listeners,
    store: Store | None = None,
    is_sorted: bool = True,
    on_output: OnOutput | None = None,
) -> None:
    """Runs the records through the agents, with no ticks. The state is kept only if a store is given.

    Unsorted records may make a board rebuild from its journal, so they get a store in memory.
    """

    async def run() -> None:
        if threading.current_thread() is threading.main_thread():
            # asyncio's own handler would not interrupt a read that waits for input.
            signal.signal(signal.SIGINT, signal.default_int_handler)
        broker = LocalBroker(listeners=listeners)

        async def feed() -> None:
            for records in batches:
                await broker.publish({POSTS: records})
                await broker.drain()

        async with aclosing(SqliteStore()) as scratch:
            pipeline = Pipeline(
                broker,
                store or scratch,
                settings.of,
                classifier,
                live=False,
                storing=is_stored,
                on_output=on_output,
            )
            await pipeline.run(feed)

    is_stored = store is not None or not is_sorted
    classifier = prepare(settings, is_stored)
    asyncio.run(run())


@asynccontextmanager
async def embedded(
    settings: Settings, listeners: Listeners | None = None
) -> AsyncIterator[tuple[Pipeline, LocalBroker]]:
    """On the state file. What is published to the broker is stored before it is processed."""
    async with aclosing(SqliteStore(Path(settings.state), exclusive=True)) as store:
        await store.check()
        broker = LocalBroker(StoredJournal(store), listeners)
        yield (
            Pipeline(broker, store, settings.of, prepare(settings), budget_bytes=settings.memory_mb * MB),
            broker,
        )


@asynccontextmanager
async def clustered(settings: Settings) -> AsyncIterator[Pipeline]:
    if not settings.redis:
        raise BurstwatchError("this needs Redis: give --redis URL or set BURSTWATCH_REDIS")
    async with open_store(settings) as store, open_kafka(settings, await store.stored_homes()) as broker:
        await store.set_homes(broker.homes)
        classifier = await asyncio.to_thread(prepare, settings)
        yield Pipeline(broker, store, settings.of, classifier, budget_bytes=settings.memory_mb * MB)


async def serve(
    pipeline: Pipeline,
    settings: Settings,
    *jobs: Job,
    routes: Iterable["RouteDef"] = (),
    on_listening: Callable[[str], None] = lambda _url: None,
) -> None:
    """Adds the notifier, the page and the endpoints, and runs until a job or a signal ends it."""
    from agents.board_health import BoardWatch
    from agents.endpoints import add_endpoints
    from agents.notifier.processor import add_notifier
    from agents.web import listen
    from burstwatch.incidents.deciding import Decisions
    from burstwatch.web.access import NEEDS_TOKEN, is_loopback
    from burstwatch.web.incident_routes import incident_routes
    from burstwatch.web.routes import Page

    add_notifier(pipeline, settings.notify, settings.timezone)
    pipeline.service(BoardWatch(pipeline, settings.notify))
    add_endpoints(pipeline, settings.token)
    decisions = Decisions(
        pipeline.store, lambda records: pipeline.broker.publish({POSTS: records}), settings.notify.mutes
    )
    routes = [*incident_routes(decisions, settings), *Page(pipeline.store, settings).routes(), *routes]
    listen(pipeline, settings.address, on_listening).web_app.add_routes(routes)
    if not (settings.token or is_loopback(settings.address[0])):
        log.warning("serving only metrics and health: %s", NEEDS_TOKEN)
    exiting.stop_on_signals(pipeline.request_stop)
    map_large_blocks()
    await pipeline.run(*jobs)


def prepare(settings: Settings, is_stored: bool = True) -> Classifier:
    """Loads the models and the compiled code, so that the first batch need not wait for them."""
    # What is loaded here lives as long as the process, so the garbage collector can skip it.
    gc.freeze()
    classifier = Classifier(load_model(settings.model))
    boards = [settings, *settings.boards.values()]
    load_models(boards)
    if is_cold():
        terminal.note("Compiling the detector. This takes half a minute, and only the first time.")
    warm_up(is_stored, any(board.follow for board in boards))
    gc.freeze()
    return classifier

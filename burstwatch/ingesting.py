"""Files and live sources to the posts topic."""

import asyncio
import logging
import os
import signal
import socket
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from typing import Any

from burstwatch import exiting, logs, terminal
from burstwatch.backfill import Backfill
from burstwatch.servers import open_kafka, open_store, unchecked_store
from burstwatch.settings import Settings
from burstwatch.tally import Tally
from detection.records import Post
from streams.files import ReadOptions, read_batches
from streams.files.input_file import STDIN
from streams.sources.settings import SourceSettings
from streams.tasks import keep_cancelling
from streams.topics import DEAD_LETTERS, POSTS

log = logging.getLogger(__name__)


def ingest_files(files: Sequence[str], settings: Settings, options: ReadOptions) -> None:
    tally = Tally()

    async def send() -> Backfill:
        # asyncio's own handler would not interrupt a read that waits for input.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with terminal.progress_bar("Sending") as on_progress:
            batches = read_batches(files, options, on_progress)
            async with open_kafka(settings) as broker, AsyncExitStack() as stack:
                store = None
                # Standard input may be a live producer, while a file is history.
                if settings.redis and STDIN not in files:
                    store = await stack.enter_async_context(aclosing(unchecked_store(settings)))
                backfill = Backfill(store)
                for batch in batches:
                    tally.count(batch)
                    records = await backfill.admit(batch.records)
                    await broker.publish({POSTS: records, DEAD_LETTERS: batch.dead_letters})
        return backfill

    logs.log_to_stderr(settings)
    backfill = asyncio.run(send())
    tally.close()
    sent = tally.read - tally.skipped.total() - backfill.too_old.total()
    terminal.note(f"Sent {sent:,} posts to {settings.prefix}.{POSTS.name}.")
    backfill.check()


def ingest_sources(sources: Sequence[SourceSettings], settings: Settings, address: tuple[str, int]) -> None:
    from agents.polling import Polling

    async def poll() -> None:
        async with open_store(settings) as store, open_kafka(settings) as broker:

            async def publish(posts: list[Post]) -> None:
                await broker.publish({POSTS: posts})

            # No two that run at once can have the same address on the same machine.
            name = f"{socket.gethostname()}:{address[1] or os.getpid()}"
            polling = Polling(sources, store, publish, settings.notify.to, name)
            await supply(polling.run, address, settings.token)

    logs.log_to_stderr(settings)
    exiting.run(poll())


async def supply(
    job: Callable[[], Coroutine[Any, Any, None]], address: tuple[str, int], token: str | None
) -> None:
    """Runs a job that sends posts until SIGINT or SIGTERM, and serves its metrics meanwhile."""
    from agents.endpoints import bare_endpoints, serving

    async with serving(bare_endpoints(token), *address) as url:
        running = asyncio.create_task(job())
        exiting.stop_on_signals(lambda: keep_cancelling(running))
        log.info("listening on %s", url)
        with suppress(asyncio.CancelledError):
            await running

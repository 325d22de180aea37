"""Files and live sources to the posts topic."""

import asyncio
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from typing import TYPE_CHECKING

from burstwatch import terminal
from burstwatch.analysis.tally import Tally
from burstwatch.runtime import exiting, logs
from burstwatch.runtime.backfill import Backfill
from burstwatch.runtime.servers import open_kafka, open_store, unchecked_store
from burstwatch.settings import Settings
from detection.records import Post
from streams.files import ReadOptions, read_batches
from streams.files.input_file import STDIN
from streams.sources.settings import SourceSettings
from streams.topics import DEAD_LETTERS, POSTS

if TYPE_CHECKING:
    from agents.app import App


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

            # Names this process in the store. Two that run at once cannot have the same host and port.
            name = f"{socket.gethostname()}:{address[1] or os.getpid()}"
            app = producer_app(address, settings.token)
            app.service(Polling(sources, store, publish, settings.notify.to, name))
            await app.run()

    logs.log_to_stderr(settings)
    exiting.run(poll())


def producer_app(address: tuple[str, int], token: str | None) -> "App":
    """An app for sending posts, which serves its metrics and runs until SIGINT or SIGTERM."""
    from agents.app import App
    from agents.endpoints import add_bare_endpoints
    from agents.web import listen

    app = App()
    add_bare_endpoints(app, token)
    listen(app, address)
    exiting.stop_on_signals(app.request_stop)
    return app

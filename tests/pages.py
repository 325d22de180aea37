"""A pipeline behind its page, and a browser to look at it."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from typing import NamedTuple

import pytest

from agents.endpoints import endpoints, serving
from agents.pipeline import Pipeline
from burstwatch.deciding import Decisions
from burstwatch.running import embedded
from burstwatch.settings import Settings
from burstwatch.web.incident_routes import incident_routes
from burstwatch.web.routes import Page
from streams.local import LocalBroker
from streams.topics import POSTS


class Site(NamedTuple):
    url: str
    pipeline: Pipeline
    broker: LocalBroker

    async def send(self, posts):
        await self.broker.publish({POSTS: list(posts)})
        await self.broker.drain()
        await self.pipeline.checkpoint()


@asynccontextmanager
async def running_site(folder, **settings):
    settings = Settings(state=str(folder / "state.sqlite"), **settings)
    async with embedded(settings) as (pipeline, broker):
        app, started = endpoints(pipeline), asyncio.Event()
        decisions = Decisions(pipeline.store, lambda records: site.send(records))
        app.add_routes([*Page(pipeline.store, settings).routes(), *incident_routes(decisions, settings)])

        async def stay():
            started.set()
            await asyncio.Future()

        running = asyncio.create_task(pipeline.run(stay))
        await started.wait()
        async with serving(app, "127.0.0.1", 0) as url:
            site = Site(url, pipeline, broker)
            yield site
        pipeline.stop()
        await running


def chromium():
    """The options with which to launch it."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("this test needs a real browser, and `chromium` is not installed")
    return {"executable_path": path, "args": ["--disable-gpu", "--disable-quic"]}

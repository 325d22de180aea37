"""A pipeline behind its page, and a browser to look at it."""

import shutil
from contextlib import asynccontextmanager
from typing import NamedTuple

import pytest

from agents.app import App
from agents.endpoints import add_endpoints
from agents.pipeline import Pipeline
from agents.web import listen
from burstwatch.incidents.deciding import Decisions
from burstwatch.runtime.running import embedded
from burstwatch.settings import Settings
from burstwatch.web.incident_routes import incident_routes
from burstwatch.web.routes import Page
from streams.local import LocalBroker
from streams.topics import POSTS
from tests.embedded import in_background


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
        urls, decisions = [], Decisions(pipeline.store, lambda records: site.send(records))
        add_endpoints(pipeline)
        routes = [*Page(pipeline.store, settings).routes(), *incident_routes(decisions, settings)]
        listen(pipeline, ("127.0.0.1", 0), urls.append).web_app.add_routes(routes)
        async with in_background(pipeline):
            site = Site(urls[0], pipeline, broker)
            yield site


@asynccontextmanager
async def serving(routes):
    """Yields the URL of a server that has only these."""
    app, urls = App(), []
    listen(app, ("127.0.0.1", 0), urls.append).web_app.add_routes(routes)
    async with in_background(app):
        yield urls[0]


def chromium():
    """The options with which to launch it."""
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("this test needs a real browser, and `chromium` is not installed")
    return {"executable_path": path, "args": ["--disable-gpu", "--disable-quic"]}

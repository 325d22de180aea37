import asyncio
import shutil
from typing import NamedTuple

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

from agents.endpoints import endpoints, serving
from agents.pipeline import Pipeline
from burstwatch.demo.playing import PRESENT
from burstwatch.demo.stories import forum
from burstwatch.running import embedded
from burstwatch.settings import Settings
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


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(tmp_path_factory):
    """The running pipeline and its page, with the demo's forum up to just before the outage."""
    settings = Settings(state=str(tmp_path_factory.mktemp("site") / "state.sqlite"))
    async with embedded(settings) as (pipeline, broker):
        app, started = endpoints(pipeline), asyncio.Event()
        app.add_routes(Page(pipeline.store, settings).routes())

        async def stay():
            started.set()
            await asyncio.Future()

        running = asyncio.create_task(pipeline.run(stay))
        await started.wait()
        async with serving(app, "127.0.0.1", 0) as url:
            site = Site(url, pipeline, broker)
            await site.send(forum(PRESENT, PRESENT))
            yield site
        pipeline.stop()
        await running


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        pytest.skip("this test needs a real browser, and `chromium` is not installed")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest_asyncio.fixture(loop_scope="module")
async def tab(browser):
    """Fails the test if a script throws, or the content security policy has to stop anything."""
    tab, faults = await browser.new_page(), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield tab
    await tab.close()
    assert faults == []

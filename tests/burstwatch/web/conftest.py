import pytest_asyncio
from playwright.async_api import async_playwright

from burstwatch.demo.playing import PRESENT
from burstwatch.demo.stories import forum
from tests.pages import chromium, running_site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(tmp_path_factory):
    """The running pipeline and its page, with the demo's forum up to just before the outage."""
    async with running_site(tmp_path_factory.mktemp("site")) as site:
        await site.send(forum(PRESENT, PRESENT))
        yield site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    options = chromium()
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(**options)


@pytest_asyncio.fixture(loop_scope="module")
async def tab(browser):
    """Fails the test if a script throws, or the content security policy has to stop anything."""
    tab, faults = await browser.new_page(), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    yield tab
    await tab.close()
    assert faults == []

import time

import pytest

from detection.records import HOUR
from streams.sources import hackernews
from tests.forums import FakeHackerNews
from tests.streams.sources.polling import Inbox, quick


@pytest.fixture
async def site():
    async with FakeHackerNews() as site:
        site.settings = quick(site.url, kind="hackernews", search_url=f"{site.url}/search", history_days=0.5)
        yield site


async def test_history_is_whole_past_the_hit_limit_and_when_the_index_lags(site):
    start = time.time() - 5 * HOUR
    for number in range(450):
        site.write(at=start + number // 7)
    site.indexed_to = 400
    inbox = Inbox()
    await inbox.catch_up(site.settings)
    assert inbox.ids == list(range(1, 451))
    assert sum(request.path.startswith("/item") for request in site.requests) == 50


async def test_a_comment_finds_its_story_after_a_restart(site):
    for parent in (None, 1, 2):
        site.write(parent=parent)
    inbox = Inbox()
    await inbox.catch_up(site.settings)
    site.write(parent=3)
    await inbox.catch_up(site.settings)
    assert [(post.thread_id, post.title) for post in inbox.posts] == [("1", "A story")] + [("1", "")] * 3


async def test_null_and_delayed_items_block_nothing_and_arrive_later(site):
    site.unready.add(site.write()["id"])
    delayed = site.write("[delayed]", parent=1)
    site.write(dead=True)
    site.write(time="noon")
    site.write()
    site.settings = quick(site.url, kind="hackernews")
    inbox = Inbox()
    assert (await inbox.catch_up(site.settings)).skipped == 1
    assert inbox.ids == [5]
    site.unready.clear()
    delayed["text"] = "at last"
    await inbox.catch_up(site.settings)
    assert (inbox.ids, inbox.posts[-1].text) == ([5, 1, 2], "at last")


async def test_an_item_that_never_comes_is_given_up_as_a_gap(site, monkeypatch):
    monkeypatch.setattr(hackernews, "AWAIT_ITEM_SECONDS", 0)
    site.unready.add(site.write()["id"])
    assert (await Inbox().catch_up(site.settings)).gaps == 1

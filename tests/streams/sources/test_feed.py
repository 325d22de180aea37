import time

import pytest

from tests.forums import FakeFeed
from tests.streams.sources.polling import Inbox, quick


@pytest.fixture
async def feed():
    async with FakeFeed() as feed:
        feed.settings = quick(f"{feed.url}/feed.rss")
        yield feed


async def test_an_unchanged_feed_is_not_fetched_again(feed):
    feed.write()
    inbox = Inbox()
    for _ in range(2):
        await inbox.catch_up(feed.settings)
    assert feed.requests[-1].headers["If-None-Match"] == '"1"'
    assert [post.url for post in inbox.posts] == [f"{feed.url}/posts/1"]


async def test_a_feed_that_has_overflowed_reports_a_gap(feed):
    inbox = Inbox()
    gaps = []
    for count in (30, 19, 21):
        for _ in range(count):
            feed.write()
        gaps.append((await inbox.catch_up(feed.settings)).gaps)
    assert gaps == [0, 0, 1]
    assert inbox.ids == [*range(11, 50), *range(51, 71)]


async def test_an_undated_entry_is_dated_when_first_seen(feed):
    inbox = Inbox()
    for _ in range(2):
        feed.write(dated=False)
        await inbox.catch_up(feed.settings)
    assert inbox.ids == [1, 2]
    assert time.time() - 30 < inbox.posts[0].created_at < inbox.posts[1].created_at

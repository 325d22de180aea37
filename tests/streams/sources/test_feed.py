import random
import string
import time

import pytest
from aiohttp import web

from streams.sources.runner import check_source
from tests.forums import FakeFeed
from tests.streams.sources.polling import Inbox, quick, until


@pytest.fixture
async def feed():
    async with FakeFeed() as feed:
        feed.settings = quick(f"{feed.url}/feed.rss")
        yield feed


async def test_an_unchanged_feed_is_not_fetched_again(feed):
    feed.write()
    inbox = Inbox()
    async with inbox.running(feed.settings):
        await until(lambda: len(feed.requests) > 1)
    assert "If-None-Match" in feed.requests[1].headers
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


@pytest.mark.parametrize("path", ["/feed.rss", "/"])
async def test_the_login_in_an_address_also_opens_the_pages_that_it_links_to(feed, path):
    feed.paged, answer = True, feed.answer
    feed.answer = lambda asked: (
        answer(asked) if "Authorization" in asked.headers else web.Response(status=401)
    )
    for _ in range(30):
        feed.write()
    health = await check_source(quick(feed.url.replace("//", "//user:p%40ss@") + path))
    assert (health.error, health.posts) == (None, 30)
    assert {request.headers["Authorization"] for request in feed.requests} == {"Basic dXNlcjpwQHNz"}


async def test_a_login_does_not_follow_a_redirect_to_another_site(feed):
    feed.paged = True
    for _ in range(30):
        feed.write()
    async with FakeFeed() as moved:
        moved.answer = lambda _: web.Response(status=301, headers={"Location": feed.settings.url})
        health = await check_source(quick(moved.url.replace("//", "//user:pass@")))
    assert health.posts == 30
    assert not any("Authorization" in request.headers for request in feed.requests)


@pytest.mark.parametrize(
    "older",
    [
        {"status": 404},
        {"status": 410},
        {"text": "<html>Log in to see more</html>"},
        {"text": "<rss><channel></channel></rss>"},
    ],
)
async def test_an_older_page_that_is_not_served_is_a_gap_and_holds_up_no_new_post(feed, older):
    feed.paged, answer, inbox = True, feed.answer, Inbox()
    feed.answer = lambda asked: web.Response(**older) if "end" in asked.query else answer(asked)
    feed.write()
    await inbox.catch_up(feed.settings)
    for _ in range(30):
        feed.write()
    async with inbox.running(feed.settings) as runner:
        (health,) = runner.health
        await until(lambda: health.error or not health.catching_up)
    assert (health.error, health.gaps, inbox.ids) == (None, 1, [1, *range(12, 32)])


async def test_an_older_page_that_fails_for_a_while_is_asked_for_again(feed):
    feed.paged, inbox = True, Inbox()
    for _ in range(30):
        feed.write()
    feed.faults += [None, 503]
    assert (await inbox.catch_up(feed.settings)).errors == 1
    assert sorted(inbox.ids) == list(range(1, 31))


async def test_an_undated_entry_is_dated_when_first_seen(feed):
    inbox = Inbox()
    for _ in range(2):
        feed.write(dated=False)
        await inbox.catch_up(feed.settings)
    assert inbox.ids == [1, 2]
    assert time.time() - 30 < inbox.posts[0].created_at < inbox.posts[1].created_at


async def test_what_a_feed_repeats_is_learnt_across_polls_and_restarts(feed):
    inbox, texts = Inbox(), []
    for number in range(30):
        text = " ".join(random.Random(number).sample(string.ascii_lowercase, 5 + number % 7))
        texts.append(text)
        title = f"A question about part {number // 3}"
        feed.write(
            f"{text}<p>Written by user{number} at 10:{number}</p>", title=title, author=f"user{number}"
        )
        if number % 4 == 1:
            await inbox.catch_up(feed.settings)
    opening, *replies = inbox.posts[-3:]
    assert [post.title for post in (opening, *replies)] == ["A question about part 9", "", ""]
    assert {post.thread_id for post in replies} == {opening.thread_id} != {inbox.posts[-4].thread_id}
    assert [post.text.removesuffix("<p>") for post in inbox.posts[12:]] == texts[12:]


@pytest.mark.parametrize(
    ("change", "lack"),
    [
        (lambda number: {}, None),
        (lambda number: {"title": f"Re: Thread {number - 1}" if number % 2 else f"Thread {number}"}, None),
        (lambda number: {"title": f"Thread {number}"}, "none of the feed's 10 entries is a reply"),
        (lambda number: {"title": ""}, "only replies"),
        (lambda number: {"text": ""}, "no text"),
        (lambda number: {"author": ""}, "no authors"),
        (lambda number: {"dated": False}, "no dates"),
        (lambda number: {"at": time.time() - 13 * number}, "only 2 minutes"),
    ],
)
async def test_check_says_what_a_feed_lacks(feed, change, lack):
    for number in range(10):
        feed.write(**{"at": time.time() - 3600 * (10 - number), **change(number)})
    health = await check_source(quick(f"{feed.url}/feed.rss", interval_seconds=60))
    assert [lack in warning for warning in health.warnings] == ([True] if lack else [])

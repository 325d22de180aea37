"""What holds for every kind of source."""

import asyncio
import logging
import random
import time
from email.utils import formatdate

import msgspec
import pytest
from aiohttp import web

from detection.errors import BurstwatchError
from detection.records import DAY
from streams.http import MAX_REPLY_BYTES, Client, RequestError
from streams.sources.runner import SourceRunner, check_source
from tests.forums import FakeDiscourse, FakeFeed, FakeHackerNews, FakeLemmy
from tests.streams.sources.polling import Inbox, quick, until

SITES = {
    "discourse": FakeDiscourse,
    "old discourse": lambda: FakeDiscourse(old_paging=True),
    "hackernews": FakeHackerNews,
    "lemmy": FakeLemmy,
    "feed": lambda: FakeFeed(paged=True),
}


@pytest.fixture(params=SITES)
async def site(request):
    async with SITES[request.param]() as site:
        site.settings = quick(site.url)
        if isinstance(site, FakeHackerNews):
            site.settings = quick(
                site.url, kind="hackernews", search_url=f"{site.url}/search", history_days=1
            )
        yield site


@pytest.mark.parametrize("seed", range(2))
async def test_a_burst_of_many_pages_arrives_whole_across_faults_and_restarts(site, seed):
    rng = random.Random(seed)
    settings = msgspec.structs.replace(site.settings, timeout_seconds=0.3)
    inbox = Inbox()
    written = [site.write(at=time.time() - 3000)["id"]]
    await inbox.catch_up(settings)
    written += [site.write()["id"] for _ in range(260)]
    site.faults += rng.sample([429, 500, 503, "stall", None, None, None, None], 8)
    async with inbox.running(settings):
        stop_at = len(site.requests) + rng.randrange(2, 6)
        await until(lambda: len(site.requests) >= stop_at)
    async with inbox.running(settings) as runner:
        await until(lambda: len(inbox.posts) >= len(written))
    assert sorted(inbox.ids) == written
    assert runner.health[0].gaps == 0


async def test_history_comes_oldest_first_and_only_as_far_back_as_asked(site):
    start = time.time() - 2 * DAY
    written = [site.write(at=start + (number + 0.5) * DAY / 120)["id"] for number in range(240)]
    inbox = Inbox()
    health = await inbox.catch_up(msgspec.structs.replace(site.settings, history_days=1))
    assert inbox.ids == written[120:]
    assert (health.posts, health.newest_post_at) == (120, inbox.posts[-1].created_at)
    assert health.boards == {post.board for post in inbox.posts}
    assert time.time() < health.current_until < time.time() + 60


async def test_the_cursor_stays_if_delivery_fails(site):
    inbox = Inbox()
    await inbox.catch_up(site.settings)
    site.write()

    async def refuse(name, posts, cursor):
        if posts:
            raise ConnectionError
        await inbox.deliver(name, posts, cursor)

    with pytest.raises(ConnectionError):
        await SourceRunner([site.settings], refuse, inbox.cursors).run()
    await inbox.catch_up(site.settings)
    assert inbox.ids == [1]


async def test_a_post_from_a_clock_that_runs_ahead_is_dated_now(site):
    site.write(at=time.time() + DAY)
    inbox = Inbox()
    await inbox.catch_up(site.settings)
    assert time.time() - 30 < inbox.posts[0].created_at <= time.time()


async def test_a_dead_source_stops_no_other_and_holds_its_boards_ticks(site):
    inbox = Inbox()
    [board] = (await inbox.catch_up(site.settings)).boards
    site.faults += ["garbage"] * 1000
    async with (
        FakeDiscourse() as other,
        inbox.running(site.settings, quick(other.url, board="other")) as runner,
    ):
        other.write()
        await until(lambda: inbox.posts and runner.health[0].errors > 1)
        assert runner.current_until()[board] == 0
        assert runner.current_until()["other"] > time.time()
        site.faults.clear()
        await until(lambda: runner.current_until()[board] > time.time())


async def test_nothing_is_asked_before_retry_after_has_passed():
    async with FakeDiscourse() as forum:
        forum.faults.append(web.Response(status=429, headers={"Retry-After": "30"}))
        async with Inbox().running(quick(forum.url)) as runner:
            await until(lambda: runner.health[0].throttles)
            await asyncio.sleep(0.2)
    assert (len(forum.requests), runner.health[0].errors) == (1, 0)


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (lambda: {"headers": {"Retry-After": formatdate(time.time() + 100, usegmt=True)}}, 100),
        (lambda: {"text": '{"extras": {"wait_seconds": 40}}'}, 40),
        (lambda: {"headers": {"Retry-After": "1e99"}}, DAY),
        (lambda: {"headers": {"Retry-After": "nan"}}, 0),
        (lambda: {"text": "Slow down"}, 0),
    ],
)
async def test_every_way_to_ask_for_a_wait_is_understood(reply, seconds):
    async with FakeFeed() as site:
        site.faults.append(web.Response(status=429, **reply()))
        client = Client(5)
        with pytest.raises(RequestError) as caught:
            await client.get(site.url)
        await client.aclose()
    assert caught.value.wait_seconds == pytest.approx(seconds, abs=10)


async def test_a_reply_that_inflates_past_the_limit_is_refused():
    async with FakeFeed() as site:
        reply = web.Response(body=b" " * (2 * MAX_REPLY_BYTES))
        reply.enable_compression()
        site.faults.append(reply)
        assert (await check_source(quick(site.url))).error == "the reply is over 10 MB"


async def test_a_source_that_is_gone_is_left_alone_and_shown_as_stale():
    async with FakeFeed() as site:
        site.faults.append(410)
        async with Inbox().running(quick(f"{site.url}/feed.rss", kind="feed")) as runner:
            await until(lambda: runner.health[0].stopped)
            await asyncio.sleep(0.05)
    assert len(site.requests) == 1
    assert runner.health[0].stale_at < time.time()


@pytest.mark.parametrize("fault", [None, 403, 500, "garbage", "loop"])
async def test_secrets_in_an_address_are_never_shown(fault, caplog):
    caplog.set_level(logging.DEBUG, "streams")
    async with FakeFeed() as site:
        site.write()
        url = site.url.replace("//", "//user17:hunter2@") + "/feed.rss?token=hunter2"
        is_loop = fault == "loop"
        site.faults += [
            web.Response(status=302, headers={"Location": url}) if is_loop else fault for _ in range(20)
        ]
        inbox = Inbox()
        async with inbox.running(quick(url)) as runner:
            await until(lambda: inbox.posts or runner.health[0].error)
    ours = [record.getMessage() for record in caplog.records if record.name.startswith("streams")]
    assert "hunter2" not in repr([ours, runner.health, inbox.posts, inbox.cursors, quick(url)])
    assert site.requests[0].query["token"] == "hunter2"
    assert "Authorization" in site.requests[0].headers


async def test_check_names_the_kind_or_the_fault():
    async with FakeDiscourse() as forum, FakeFeed() as feed, FakeHackerNews() as neither:
        assert (await check_source(quick(forum.url))).kind == "discourse"
        assert (await check_source(quick(f"{forum.url}/posts.json"))).kind == "discourse"
        assert (await check_source(quick(f"{forum.url}/latest"))).kind == "discourse"
        assert (await check_source(quick(feed.url))).kind == "feed"
        assert dict(feed.requests[-1].query) == {"a": "1", "b": "2"}
        assert (await check_source(quick(neither.url))).error == "HTTP 404: check the address"
        assert "give a feed's address" in (await check_source(quick(f"{neither.url}/maxitem.json"))).error


async def test_a_page_cannot_send_us_to_another_server():
    async with FakeFeed() as page, FakeFeed() as elsewhere:
        link = f'<html><link type="application/atom+xml" href="{elsewhere.url}/feed.rss">'
        page.faults.append(web.Response(text=link))
        assert "advertises none" in (await check_source(quick(page.url))).error
    assert elsewhere.requests == []


def test_a_source_listed_twice_or_with_a_damaged_cursor_is_refused():
    source = quick("http://127.0.0.1/forum")
    with pytest.raises(BurstwatchError, match="twice"):
        SourceRunner([source, quick("http://127.0.0.1/forum/")], Inbox().deliver)
    with pytest.raises(BurstwatchError, match="damaged"):
        SourceRunner([source], Inbox().deliver, {source.name: b"{"})

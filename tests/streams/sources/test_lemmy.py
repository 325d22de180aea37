import time

import pytest
from aiohttp import web

from detection.records import DAY
from streams.sources.runner import check_source
from tests.forums import FakeLemmy
from tests.streams.sources.polling import Inbox, quick


@pytest.fixture
async def lemmy():
    async with FakeLemmy() as lemmy:
        yield lemmy


@pytest.mark.parametrize(("path", "count"), [("/c/help", 2), ("/feeds/c/help.xml?sort=New", 2), ("", 3)])
async def test_posts_and_their_comments_make_threads(lemmy, path, count):
    post = lemmy.write("Is it down?", title="Outage")
    lemmy.write("Yes", under=post, author="user2@other.example")
    lemmy.write("Spam", under=post, removed=True)
    lemmy.write(community="news")
    inbox = Inbox()
    await inbox.catch_up(quick(lemmy.url + path))
    asked, answered, *_ = inbox.posts
    assert [(post.title, post.text, post.author, post.url) for post in (asked, answered)] == [
        ("Outage", "Is it down?", "user17", f"{lemmy.url}/post/1"),
        ("", "Yes", "user2@other.example", f"{lemmy.url}/comment/2"),
    ]
    assert (answered.thread_id, len(inbox.posts)) == (asked.thread_id, count)


async def test_an_old_pinned_post_hides_nothing_and_a_late_one_is_read(lemmy):
    lemmy.write(at=time.time() - 90 * DAY, featured_community=True)
    for _ in range(60):
        lemmy.write()
    inbox = Inbox()
    await inbox.catch_up(quick(lemmy.url))
    lemmy.write(at=inbox.posts[-5].created_at)
    await inbox.catch_up(quick(lemmy.url))
    assert inbox.ids == list(range(2, 63))


@pytest.mark.parametrize(("is_version_1", "read", "gaps"), [(False, 121, 0), (True, 51, 1)])
async def test_comments_past_the_first_page_are_read_or_reported(lemmy, is_version_1, read, gaps):
    lemmy.is_version_1 = is_version_1
    post, inbox = lemmy.write(), Inbox()
    await inbox.catch_up(quick(lemmy.url))
    for _ in range(120):
        lemmy.write(under=post)
    health = await inbox.catch_up(quick(lemmy.url))
    assert (len(inbox.posts), health.gaps) == (read, gaps)


async def test_its_own_way_to_throttle_is_understood(lemmy):
    lemmy.write()
    lemmy.faults.append(web.json_response({"error": "rate_limit_error"}, status=400))
    health = await check_source(quick(lemmy.url, kind="lemmy"))
    assert (health.throttles, health.errors, health.posts) == (1, 0, 1)


async def test_check_names_what_keeps_it_out(lemmy):
    assert "no such community" in (await check_source(quick(f"{lemmy.url}/c/hepl"))).error
    lemmy.is_private = True
    assert "needs a login" in (await check_source(quick(lemmy.url))).error

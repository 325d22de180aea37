import pytest
from aiohttp import web

from streams.sources import discourse
from streams.sources.runner import check_source
from tests.forums import FakeDiscourse
from tests.streams.sources.polling import Inbox, quick


@pytest.fixture(params=[False, True], ids=["new paging", "old paging"])
async def forum(request):
    async with FakeDiscourse(old_paging=request.param) as forum:
        yield forum


async def test_wide_gaps_between_ids_are_crossed(forum):
    inbox = Inbox()
    for _ in range(2):
        for gap in (120, 0, 49, 50, 51, 300):
            forum.last_id += gap
            for _ in range(30):
                forum.write()
        await inbox.catch_up(quick(forum.url))
    assert inbox.ids == [post["id"] for post in forum.posts]


async def test_only_the_opening_post_has_the_title(forum):
    forum.write("Is it down?", title="Outage")
    forum.write("Yes", topic_id=1, author=None)
    inbox = Inbox()
    await inbox.catch_up(quick(forum.url))
    assert [(p.id, p.title, p.text, p.thread_id, p.author, p.url) for p in inbox.posts] == [
        ("1", "Outage", "<p>Is it down?</p>", "1", "user17", f"{forum.url}/t/a-topic/1/1"),
        ("2", "", "<p>Yes</p>", "1", "", f"{forum.url}/t/a-topic/1/2"),
    ]


async def test_a_post_that_turns_up_late_is_delivered(forum):
    for _ in range(3):
        forum.write()
    late = forum.posts.pop(1)
    inbox = Inbox()
    await inbox.catch_up(quick(forum.url))
    forum.posts.insert(1, late)
    await inbox.catch_up(quick(forum.url))
    assert inbox.ids == [1, 3, 2]


async def test_one_broken_post_costs_one_post(forum):
    forum.write()
    forum.write(created_at="yesterday")
    forum.write()
    inbox = Inbox()
    health = await inbox.catch_up(quick(forum.url))
    assert (inbox.ids, health.skipped) == ([1, 3], 1)


async def test_a_backlog_past_the_page_budget_is_reported_as_a_gap(forum, monkeypatch):
    monkeypatch.setattr(discourse, "MAX_PAGES", 2)
    forum.write()
    inbox = Inbox()
    await inbox.catch_up(quick(forum.url))
    for _ in range(200):
        forum.write()
    health = await inbox.catch_up(quick(forum.url))
    assert (health.gaps, inbox.ids[-1]) == (1, 201)


@pytest.mark.parametrize(
    ("site", "settings", "remedy"),
    [
        ({"needs_login": True}, {}, "needs a login"),
        ({"needs_login": True}, {"api_key": FakeDiscourse.KEY}, None),
        ({"allowed_crawler": "ours"}, {}, "allowed_crawler_user_agents"),
        ({"allowed_crawler": "ours"}, {"user_agent": "ours/1"}, None),
        ({"allowed_crawler": "ours"}, {"api_key": FakeDiscourse.KEY}, None),
        ({}, {"api_key": "wrong"}, "refuses the key"),
        ({"scopes": {"topics:read"}}, {"api_key": FakeDiscourse.KEY}, "`posts: list`"),
    ],
)
@pytest.mark.parametrize("path", ["", "/c/general/1"])
async def test_a_closed_forum_is_read_or_check_names_the_remedy(forum, site, settings, remedy, path):
    vars(forum).update(site)
    forum.write()
    health = await check_source(quick(forum.url + path, **settings))
    assert remedy in health.error if remedy else (health.error, health.posts) == (None, 1)


async def test_the_key_does_not_follow_a_redirect(forum):
    async with FakeDiscourse() as elsewhere:
        forum.faults.append(web.Response(status=301, headers={"Location": f"{elsewhere.url}/posts.json"}))
        assert "final address" in (await check_source(quick(forum.url, api_key=forum.KEY))).error
    assert elsewhere.requests == []

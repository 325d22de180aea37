"""The API and the commands, on a running `watch` with an outage on two boards."""

import asyncio
import json
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer
from click.testing import CliRunner
from msgspec.structs import replace

from agents.inbox import Inbox
from agents.notifier.processor import add_notifier
from agents.notifier.settings import NotifySettings
from burstwatch.cli import main
from burstwatch.fitting.sets import Membership, find_sets
from burstwatch.incidents.deciding import Decisions
from burstwatch.runtime.running import embedded
from burstwatch.settings import Settings
from burstwatch.web.incident_routes import incident_routes
from detection.records import DAY, Forget
from streams.topics import POSTS
from tests.boards import MINUTE, by_time, usual
from tests.embedded import in_background
from tests.forums import FakeWebhook
from tests.incidents import OUTAGE
from tests.streams.sources.polling import until


@asynccontextmanager
async def running(settings):
    async with embedded(settings) as (pipeline, broker):
        app = web.Application()

        async def send(records):
            await broker.publish({POSTS: records})
            await broker.drain()
            await pipeline.checkpoint()

        app.add_routes(incident_routes(Decisions(pipeline.store, send), settings))
        add_notifier(pipeline, settings.notify, "UTC")
        pipeline.service(Inbox(pipeline.store, broker))
        async with in_background(pipeline), TestClient(TestServer(app, host="127.0.0.1")) as client:
            yield SimpleNamespace(client=client, send=send, settings=settings)


@pytest.fixture
async def hook():
    async with FakeWebhook() as hook:
        yield hook


@pytest.fixture
async def site(tmp_path, hook, monkeypatch):
    monkeypatch.setattr("agents.consumer.CHECKPOINT_SECONDS", 0.1)
    monkeypatch.setattr("agents.notifier.rules.MUTES_SECONDS", 0.1)
    monkeypatch.setattr("burstwatch.incidents.deciding.FOUND_SECONDS", 0.1)
    notify = NotifySettings(to=(hook.url,), digest_at=())
    async with running(Settings(state=str(tmp_path / "state.sqlite"), notify=notify)) as site:
        start = time.time() - 10 * MINUTE
        site.outage = by_time(
            replace(post, board=board, created_at=start + post.created_at)
            for board in ("a", "b")
            for post in OUTAGE
        )
        past = usual(start - 15 * DAY, start)
        await site.send(by_time(replace(post, board=board) for board in ("a", "b") for post in past))
        yield site


async def ask(site, path, body=None, status=200, **headers):
    reply = await site.client.request(
        "GET" if body is None else "POST", f"/api/{path}", json=body, headers=headers
    )
    assert reply.status == status, await reply.text()
    return await reply.json()


async def command(site, *arguments, code=0):
    result = await asyncio.to_thread(CliRunner().invoke, main, [*arguments, "--state", site.settings.state])
    assert result.exit_code == code, result.output
    return result.output


async def hears(hook, *kinds):
    await until(lambda: len(hook.received) >= len(kinds))
    assert tuple(sent["kind"] for sent in hook.received) == kinds


async def test_an_incident_on_two_boards_is_one_entry_and_one_thread(site, hook):
    await site.send(site.outage)
    [entry] = (await ask(site, "incidents"))["incidents"]
    assert (entry["state"], sorted(entry["boards"])) == ("open", ["a", "b"])
    assert entry["actions"] == ["acknowledge", "dismiss", "resolve"]
    assert (await ask(site, "incidents?state=resolved"))["count"] == 0

    path = f"incidents/{entry['topics'][1]['topic_id']}"
    for _ in range(2):
        answered = await ask(site, f"{path}/acknowledge", {"by": "support", "note": "On it"})
        assert (answered["id"], {part["state"] for part in answered["topics"]}) == (
            entry["id"],
            {"acknowledged"},
        )
    assert [step["note"] for step in answered["steps"] if step["cause"] == "person"] == ["On it"]
    assert "it is acknowledged" in (await ask(site, f"{path}/reopen", {}, 409))["error"]
    await ask(site, f"{path}/resolve", {})
    await hears(hook, "emergency", "acknowledged", "resolved")


async def test_a_mute_holds_a_page_back_until_it_is_lifted(site, hook):
    mute = await ask(site, "mutes", {"term": "WEBMAIL", "duration": "2h", "note": "Planned work"})
    await site.send(site.outage)
    [entry] = (await ask(site, "incidents"))["incidents"]
    assert (entry["is_muted"], await ask(site, "mutes"), hook.received) == (True, {"mutes": [mute]}, [])

    await ask(site, f"mutes/{mute['id']}/lift", {})
    await hears(hook, "emergency")
    await ask(site, "mutes", {"topic_id": entry["id"], "duration": "1d"})
    await ask(site, f"incidents/{entry['id']}/dismiss", {})
    await hears(hook, "emergency", "muted", "dismissed")


async def test_wrong_requests_and_those_of_other_sites_change_nothing(site):
    await site.send(site.outage)
    before = await ask(site, "incidents")
    path = f"incidents/{before['incidents'][0]['id']}/dismiss"
    for where, body, status, complaint in [
        ("incidents/none/dismiss", {}, 404, "no incident"),
        (path, {"note": "x" * 1001}, 400, "note"),
        (path, {"notes": ""}, 400, "notes"),
        ("incidents?days=-1", None, 400, "days"),
        ("mutes", {"duration": "2h"}, 400, "name what to mute"),
        ("mutes", {"duration": "2h", "board": "a", "term": " "}, 400, "name what to mute"),
        ("mutes", {"duration": "400d", "board": "a"}, 400, "366 days"),
        ("mutes", {"duration": "2h", "board": "c"}, 404, "no board"),
        ("mutes/none/lift", {}, 404, "no mute"),
    ]:
        assert complaint in (await ask(site, where, body, status))["error"]
    await ask(site, path, {}, 403, **{"Sec-Fetch-Site": "cross-site"})
    await ask(site, path, {}, 403, **{"X-Forwarded-For": "127.0.0.1"})
    # All that a form can send.
    for kind in "text/plain", "application/x-www-form-urlencoded", "multipart/form-data":
        assert (
            await site.client.post(f"/api/{path}", data="{}", headers={"Content-Type": kind})
        ).status == 415
    assert (await ask(site, "incidents"), await ask(site, "mutes")) == (before, {"mutes": []})


async def test_the_commands_reach_a_running_watch(site, hook, tmp_path):
    await site.send(site.outage)
    topic_id = (await command(site, "incidents", "list")).split()[0]
    assert "nobody has" in await command(site, "incidents", "export", str(tmp_path / "sets"), code=1)
    assert "dismissed" in await command(
        site, "incidents", "dismiss", topic_id, "--by", "ops", "--note", "A\x1b[2J test"
    )
    assert "dismissed by ops: A [2J test" in await command(site, "incidents", "show", topic_id)
    await hears(hook, "emergency", "dismissed")

    mute = json.loads(await command(site, "mutes", "add", "--board", "a", "--for", "30m", "--json"))
    assert mute["id"] in await command(site, "mutes", "list")
    assert "lifted" in await command(site, "mutes", "lift", mute["id"])
    assert await ask(site, "mutes") == {"mutes": []}

    await site.send([Forget("a", "t-author0")])
    await command(site, "incidents", "export", str(tmp_path / "sets"))
    first, second = find_sets([tmp_path / "sets"])
    posts = second.read_posts()
    assert [(story.board, story.type) for story in second.truth.stories] == [("b", "general")]
    assert Membership(second, posts).story_of("b", ["t1", "t2", "t3"]) == 0
    assert {post.id for post in posts} - {post.id for post in first.read_posts()} == {"t0"}

from contextlib import asynccontextmanager
from datetime import datetime
from unittest.mock import AsyncMock, Mock

import aiohttp
import pytest

from burstwatch.settings import Settings
from burstwatch.web.routes import Page
from state.store import StoreUnavailable
from tests.pages import serving

pytestmark = pytest.mark.asyncio(loop_scope="module")

PATHS = (
    "/",
    "/api/status",
    "/api/summary",
    "/api/history",
    "/api/topics",
    "/api/topics/any",
    "/api/terms?board=town&q=water",
)


async def get(url, **options):
    async with aiohttp.request("GET", url, **options) as reply:
        await reply.read()
        return reply


async def get_json(url):
    return await (await get(url)).json()


@asynccontextmanager
async def page(store, **settings):
    """It always listens on loopback, whatever address the settings claim."""
    async with serving(Page(store, Settings(**settings)).routes()) as url:
        yield url


async def test_emergencies_come_first_and_dormant_topics_last(site):
    found = await get_json(f"{site.url}/api/topics")
    assert found["boards"] == ["games", "hosting", "makers", "town"]
    assert found["counts"] == {"emergency": 1, "popular": 1, "general": 2}
    assert found["topics"][0]["type"] == "emergency"
    assert [card["dormant"] for card in found["topics"]] == [False, False, False, True]


@pytest.mark.parametrize(
    ("query", "boards", "passing"),
    [
        ("board=town", ["town", "town"], 2),
        ("type=popular", ["games"], 4),
        ("q=RUN marble", ["makers"], 1),
        ("limit=1", ["town"], 4),
        ("board=nowhere", [], 0),
    ],
)
async def test_filters(site, query, boards, passing):
    found = await get_json(f"{site.url}/api/topics?{query}")
    assert [card["board"] for card in found["topics"]] == boards
    assert sum(found["counts"].values()) == passing


async def test_a_topic_comes_with_the_types_that_it_has_had(site):
    card = (await get_json(f"{site.url}/api/topics"))["topics"][0]
    detail = await get_json(f"{site.url}/api/topics/{card['topic_id']}")
    assert detail["event"]["headline"] == card["headline"]
    assert [label["type"] for label in detail["labels"]] == ["general", "emergency"]


async def test_each_term_of_a_phrase_is_explained(site):
    found = await get_json(f"{site.url}/api/terms?board=town&q=Riverside and unheardof")
    assert [term["name"] for term in found] == ["Riverside", "unheardof"]
    assert found[0]["observed"] > 10 * found[0]["expected"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("topics?type=urgent", 400, "urgent"),
        ("topics?limit=0", 400, "limit"),
        ("topics?bord=town", 400, "bord"),
        ("topics/none", 404, "no topic has this id"),
        ("summary?board=nowhere", 404, "nowhere"),
        ("summary?days=0", 400, "days"),
        ("history?days=1e9", 400, "days"),
        ("terms?board=town", 400, "`q`"),
        ("terms?board=nowhere&q=water", 404, "nowhere"),
        ("terms?board=town&q=the", 404, "the"),
    ],
)
async def test_errors_name_their_cause(site, path, status, cause):
    reply = await get(f"{site.url}/api/{path}")
    assert reply.status == status
    assert cause in (await reply.json())["error"]


async def test_what_has_not_changed_is_not_sent_again(site):
    tag = (await get(f"{site.url}/api/topics")).headers["ETag"]
    assert (await get(f"{site.url}/api/topics", headers={"If-None-Match": tag})).status == 304
    assert (await get(f"{site.url}/api/topics?limit=1", headers={"If-None-Match": tag})).status == 200


async def test_a_store_that_is_away_is_a_503():
    store = Mock(read=AsyncMock(side_effect=StoreUnavailable("gone")))
    async with page(store) as url:
        assert (await get(f"{url}/api/topics")).status == 503


async def test_beyond_loopback_nothing_is_shown_without_a_token(site):
    async with page(site.pipeline.store, listen="0.0.0.0:6066") as url:
        for path in PATHS:
            reply = await get(url + path)
            assert reply.status == 403
            assert "BURSTWATCH_TOKEN" in await reply.text()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:6066"}, 200),
        ({"Host": "[::1]:6066"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example"}, 403),
        ({"Host": "[:"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
    ],
)
async def test_loopback_admits_only_direct_requests(site, headers, status):
    assert (await get(f"{site.url}/api/topics", headers=headers)).status == status


@pytest.mark.parametrize("listen", ["0.0.0.0:6066", "127.0.0.1:6066"])
async def test_a_token_is_asked_for_wherever_it_is_set(site, listen):
    async with page(site.pipeline.store, listen=listen, token="s3cret") as url:
        for path in PATHS:
            assert (await get(url + path)).status == 401
        for wrong in "Bearer s3cre", "Bearer ", "s3cret", "Basic !", "Bearer é", "Basic czNjcmV0Og==":
            assert (await get(url, headers={"Authorization": wrong})).status == 401
        for right in "Bearer s3cret", "Basic bWU6czNjcmV0":
            assert (await get(url, headers={"Authorization": right, "Host": "watch.example"})).status == 200


async def test_metrics_show_the_top_topics_and_when_the_emergency_began(site):
    text = await (await get(f"{site.url}/metrics")).text()
    card = (await get_json(f"{site.url}/api/topics"))["topics"][0]
    assert text.count("\nburstwatch_topic_power{") == 3
    [line] = [line for line in text.splitlines() if line.startswith("burstwatch_emergency_timestamp")]
    labels = (await get_json(f"{site.url}/api/topics/{card['topic_id']}"))["labels"]
    assert card["topic_id"] in line
    assert float(line.split()[-1]) == datetime.fromisoformat(labels[-1]["at"]).timestamp()

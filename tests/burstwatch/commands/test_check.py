import asyncio
import re
from contextlib import aclosing
from pathlib import Path

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from state.boards import BOARDS
from state.redis import RedisStore
from tests.forums import FakeDiscourse, FakeFeed, FakeReddit, FakeWebhook


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check(*arguments, settings=""):
    Path("burstwatch.toml").write_text(settings)
    result = CliRunner().invoke(main, ["check", *arguments], catch_exceptions=False)
    assert [path.name for path in Path().iterdir()] == ["burstwatch.toml"]
    return result.exit_code, result.output


async def test_it_tries_every_source_and_sends_only_if_asked():
    async with FakeDiscourse() as forum, FakeFeed() as feed, FakeWebhook() as hook:
        feed.write()
        settings = f'sources = ["{forum.url}", {{url = "{feed.url}", board = "news"}}]'
        code, output = await asyncio.to_thread(check, "--notify", hook.url, settings=settings)
        assert (code, hook.received) == (0, [])
        assert "answers as discourse" in output
        assert "answers as feed; boards: news" in output

        forum.faults.append(500)
        code, output = await asyncio.to_thread(check, "--notify", hook.url, "--send", settings=settings)
    assert (code, [sent["kind"] for sent in hook.received]) == (1, ["test"])
    assert [line.split()[0] for line in output.splitlines()] == ["ok", "ok", "FAILED", "ok", "ok"]


def test_it_reaches_the_servers_and_creates_nothing(kafka_address, redis_url, prefix):
    for _ in range(2):
        code, output = check("--kafka", kafka_address, "--redis", redis_url, "--prefix", prefix)
        assert (code, "still to be created: 6" in output, "boards stored: 0" in output) == (0, True, True)


def test_all_that_is_out_of_reach_is_listed(closed_address):
    servers = "--kafka", closed_address, "--redis", closed_address
    code, output = check(
        f"http://{closed_address}", *servers, "--notify", f"json://{closed_address}", "--send"
    )
    assert (code, [line.split()[0] for line in output.splitlines()]) == (1, ["ok", *["FAILED"] * 4])


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ('state = "missing/state"', "its folder is missing"),
        ('sources = ["ADDRESS/?key=hunter2"]', "starts with https://"),
        ('[[sources]]\nurl = "http://ADDRESS"\nintervall = 5', "unknown setting `intervall`"),
        ('[notify]\nto = ["slak://hunter2"]', "cannot notify slak://"),
        ('[notify]\nmute_term = ["x"]', "did you mean `mute_terms`"),
        ('[notify]\ndigest_at = ["9am"]', "notify.digest_at"),
        ('[[notify.routes]]\nto = ["json://ADDRESS/hunter2"]\ntypes = ["urgent"]', "'urgent'"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_shown(closed_address, settings, complaint):
    code, output = check(settings=settings.replace("ADDRESS", closed_address))
    assert (code, "hunter2" in output) == (1, False)
    assert complaint in output


async def test_a_feed_without_replies_passes_with_a_warning():
    async with FakeFeed() as feed:
        for number in range(1, 9):
            feed.write(title=f"Thread {number}", at=number * 3600)
        code, output = await asyncio.to_thread(check, feed.url)
    assert (code, [line.split()[0] for line in output.splitlines()]) == (0, ["ok", "ok", "ok", "warn"])
    assert "add a feed of all posts" in output


async def test_sources_on_one_host_take_turns():
    async with FakeReddit(window_seconds=0.1) as reddit:
        code, _ = await asyncio.to_thread(check, *(f"{reddit.url}/r/{name}/comments.rss" for name in "xyz"))
    assert (code, len(reddit.served), reddit.throttled) == (0, 3, 0)


def test_a_source_that_is_listed_twice_is_refused(closed_address):
    code, output = check(f"http://{closed_address}", f"http://{closed_address}/")
    assert (code, "listed twice" in output) == (1, True)


async def test_boards_that_neither_the_store_nor_a_source_has_are_named(redis_url, prefix):
    async with aclosing(RedisStore(redis_url, prefix)) as store, FakeFeed() as feed:
        await store.write({BOARDS: {"support": b"", "r/Games": b""}})
        settings = f"""
            sources = [{{url = "{feed.url}", board = "news"}}]
            boards = {{support = {{}}, news = {{}}, Support = {{}}}}
            notify.mute_boards = ["r/games", "x/*"]
            notify.routes = [{{to = ["{feed.url}"]}}, {{to = ["{feed.url}"], boards = ["r/*", "suport"]}}]
        """
        servers = "--redis", redis_url, "--prefix", prefix
        code, output = await asyncio.to_thread(check, *servers, settings=settings)
    assert (code, re.findall(r"(?m)^warn +(.*) names '(.*?)'.*?(?:did you mean '(.*)'\?)?$", output)) == (
        0,
        [
            ("[boards]", "Support", "support"),
            ("`notify.mute_boards`", "x/*", ""),
            ("route 2", "suport", "support"),
        ],
    )

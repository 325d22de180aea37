import asyncio
import subprocess
import sys

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from state.live_from import read_live_from, write_live_from
from streams.topics import DEAD_LETTERS, POSTS
from tests.deployment import ROOT, Deployment


def test_files_reach_their_boards_homes_in_time_order(tmp_path, kafka_address, redis_url, prefix):
    rows = [f"{day},board{day % 3},2024-03-{day:02},words" for day in range(9, 0, -1)]
    (tmp_path / "posts.csv").write_text("\n".join(["id,board,date,text", *rows, "10,board0,never,words"]))
    deployment = Deployment(tmp_path, kafka_address, redis_url, prefix)
    command = [sys.executable, "-m", "burstwatch", "ingest", "posts.csv"]
    variables = deployment.variables | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (result.returncode, f"Sent 9 posts to {prefix}.posts." in result.stderr) == (0, True)
    assert [post.id for post in deployment.home_log() if post.board == "board1"] == ["1", "4", "7"]
    assert len(deployment.home_log()) == len(deployment.messages(POSTS)) == 9
    assert [letter["position"] for letter in deployment.messages(DEAD_LETTERS)] == ["line 11"]


@pytest.mark.parametrize(("name", "left"), [("posts.jsonl", {"other"}), ("-", {"b", "other"})])
async def test_a_file_is_history_and_standard_input_is_not(
    tmp_path, kafka_address, redis_url, prefix, name, left
):
    line = b'{"id": "1", "board": "b", "created_at": "2024-03-01T00:00:00Z", "text": "words"}\n'
    (tmp_path / "posts.jsonl").write_bytes(line)
    variables = Deployment(tmp_path, kafka_address, redis_url, prefix).variables | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "burstwatch", "ingest", name]
    async with open_store(Settings(redis=redis_url, prefix=prefix)) as store:
        await write_live_from(store, {"b": 1.0, "other": 1.0})
        await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, env=variables, input=line, check=True)
        assert (await read_live_from(store, ["b", "other"])).keys() == left


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["ingest"], "name a FILE or a SOURCE"),
        (["ingest", "http://ADDRESS"], "give --redis"),
        (["watch"], "name a SOURCE"),
        (["watch", "posts.csv"], "starts with https://"),
        (["watch", "http://ADDRESS", "--notify", "slak://a"], "cannot notify slak://"),
    ],
)
def test_what_is_missing_is_named_before_anything_starts(
    tmp_path, monkeypatch, closed_address, arguments, complaint
):
    monkeypatch.chdir(tmp_path)
    arguments = [argument.replace("ADDRESS", closed_address) for argument in arguments]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (bool(result.exit_code), list(tmp_path.iterdir())) == (True, [])
    assert complaint in result.output

import subprocess
import sys

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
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

import json
import re
import shlex
import time
from datetime import datetime
from pathlib import Path

from click.testing import CliRunner

from burstwatch.cli import main
from state.mutes import read_mutes
from streams.topics import DEAD_LETTERS, EVENTS
from tests.deployment import ROOT, Deployment, wait_until

PAGE = (ROOT / "docs" / "tutorial-kafka.md").read_text(encoding="utf-8")


def shell(commands):
    printed = ""
    for line in commands.splitlines():
        command, _, output = line.partition(" > ")
        result = CliRunner().invoke(main, shlex.split(command)[1:])
        assert result.exit_code == 0, result.output
        if output:
            Path(output).write_bytes(result.stdout_bytes)
        printed += result.stdout
    return printed


def test_the_tutorial_goes_from_a_producer_to_a_subscriber(
    tmp_path, monkeypatch, kafka_address, redis_cluster, prefix
):
    settings, check, start, generate, produce, subscribe, ask = re.findall(
        r"```(?:toml|sh|python)\n(.*?)```", PAGE, re.DOTALL
    )
    deployment, names = Deployment(tmp_path, kafka_address, redis_cluster.url, prefix, partitions=2), {}
    monkeypatch.chdir(tmp_path)
    for name, value in deployment.variables.items():
        monkeypatch.setenv(name, value)
    Path("burstwatch.toml").write_text(settings)
    assert "names 'hosting', but no such board" in shell(check)

    with deployment:
        assert start == "burstwatch worker &\n"
        worker = deployment.start_worker()
        shell(generate)
        wait_until(lambda: worker.get("/readyz"), "the worker to be ready")
        exec(produce, names)
        deployment.settle()
        # The subscriber would wait for ever.
        assert any(event["type"] == "emergency" for event in deployment.messages(EVENTS))
        exec(subscribe, names)
        answers = shell(ask)
        wait_until(lambda: deployment.stored(lambda store: read_mutes(store, time.time())), "the mute")
        assert deployment.messages(DEAD_LETTERS) == []

    shown = names["event"]["evidence"][0]
    posts = map(json.loads, Path("forum.jsonl").read_text().splitlines())
    [post] = [post for post in posts if (post["board"], post["id"]) == ("hosting", shown["post_id"])]
    assert (shown["author"], shown["thread_id"]) == (post["author"], post["thread_id"])
    assert datetime.fromisoformat(shown["created_at"]).timestamp() == post["created_at"]
    assert ("(a cluster) answers; boards stored: 1" in answers, "no such board" in answers) == (True, False)
    assert "1 incident" in answers, answers

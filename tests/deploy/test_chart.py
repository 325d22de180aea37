"""The Helm chart is linted and rendered, and its containers run as plain processes."""

import asyncio
import json
import os
import subprocess
import sys
from functools import partial

import pytest
import yaml

from detection.detector import warm_up
from tests.deployment import ROOT, Process, wait_until
from tests.forums import FakeFeed

pytestmark = pytest.mark.chaos

LEAST = {
    "image": {"repository": "burstwatch"},
    "kafka": "kafka-1:9092,kafka-2:9092",
    "redis": "redis://redis",
}


def helm(action, values):
    command = ["helm", *action.split(), ROOT / "deploy/helm/burstwatch", "--values", "-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


def rendered(values):
    for action in "lint --strict", "template ours":
        result = helm(action, values)
        assert result.returncode == 0, result.stdout + result.stderr
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(result.stdout) if one}


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"kafka": ""}, "kafka is required"),
        ({"redis": ""}, "redis is required"),
        ({"image": {}}, "image.repository is required"),
        ({"secret": {"settings": ["token"]}}, "needs secret.name"),
    ],
)
def test_a_missing_value_is_named(changes, complaint):
    assert complaint in helm("template ours", LEAST | changes).stderr


def test_the_selectors_find_the_workers_and_a_new_setting_replaces_them():
    objects = rendered(LEAST | {"worker": {"replicas": 0}, "podMonitor": {"enabled": True}})
    worker = objects["Deployment", "ours-burstwatch-worker"]["spec"]
    selectors = [one["spec"]["selector"] for one in objects.values() if "selector" in one.get("spec", {})]
    assert (len(selectors), worker["replicas"]) == (4, 0)
    for selector in selectors:
        assert (
            selector.get("matchLabels", selector).items() <= worker["template"]["metadata"]["labels"].items()
        )
    changed = rendered(LEAST | {"config": "sensitivity = 2"})["Deployment", "ours-burstwatch-worker"]["spec"]
    assert changed["template"] != worker["template"]


async def test_its_containers_run_with_its_settings_and_secrets(tmp_path, kafka_address, redis_url, prefix):
    async with FakeFeed() as feed:
        secrets = {"token": "the-token", "redis": redis_url, "feed": feed.url}
        values = {
            "kafka": kafka_address,
            "redis": "",
            "config": 'partitions = 2\nsources = ["${file:/secrets/feed}"]\n',
            "secret": {"name": "ours", "settings": ["token", "redis"]},
            "env": [{"name": "BURSTWATCH_PREFIX", "value": prefix}],
            "ingest": {"enabled": True},
        }
        await asyncio.to_thread(run_containers, tmp_path, rendered(LEAST | values), secrets)
    assert len(feed.requests) > 1


def run_containers(root, objects, secrets):
    def under_root(text):
        return text.replace("/secrets/", f"{root}/secrets/").replace("/config/", f"{root}/config/")

    def container(pod):
        [its] = pod["containers"]
        assert {"/config", "/secrets"} <= {mount["mountPath"] for mount in its["volumeMounts"]}
        return its, {one["name"]: under_root(one["value"]) for one in its["env"]}

    for folder, files in ("secrets", secrets), ("config", objects["ConfigMap", "ours-burstwatch"]["data"]):
        (root / folder).mkdir()
        for name, text in files.items():
            (root / folder / name).write_text(under_root(text))
    check, variables = container(objects["Pod", "ours-burstwatch-check"]["spec"])
    subprocess.run(
        [sys.executable, "-m", "burstwatch", *check["args"]], env=os.environ | variables, check=True
    )
    warm_up()
    for name in "ingest", "worker":
        its, variables = container(
            objects["Deployment", f"ours-burstwatch-{name}"]["spec"]["template"]["spec"]
        )
        process = Process(root, its["args"], variables)
        for path in (probe["httpGet"]["path"] for key, probe in its.items() if key.endswith("Probe")):
            wait_until(partial(process.get, path), path, 120)
        if name == "worker":
            assert process.get("/api/topics", secrets["token"])
            assert process.get("/api/topics") is None
        assert process.stop() == 0
        assert {json.loads(line)["level"] for line in process.log.splitlines()} <= {"info", "warning"}

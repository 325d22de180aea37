"""The services of docker-compose.yml as plain processes: two workers, the demo feed and Prometheus."""

import json
import math
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from scripts.dashboards import FOLDER
from scripts.services import Server, die_with_parent, free_port
from streams.topics import EVENTS
from tests.deployment import ROOT, Deployment, Process, wait_until

TOKEN = "the-token"
VARIABLES = {"$__rate_interval": "1m", "$__range": "1h"}


class Prometheus(Server):
    """With the deployment's own settings and rules, but for where and how often it scrapes."""

    ready_line = "Server is ready to receive web requests"

    def __init__(self, folder, ports):
        super().__init__(folder)
        config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        config["rule_files"] = [str(ROOT / "deploy/prometheus" / name) for name in config["rule_files"]]
        [job] = config["scrape_configs"]
        del job["dns_sd_configs"]
        (folder / "token").write_text(TOKEN)
        job["authorization"]["credentials_file"] = "token"
        job["static_configs"] = [{"targets": [f"127.0.0.1:{port}" for port in ports]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self.command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.command.append(f"--web.listen-address=127.0.0.1:{self.port}")

    def ask(self, path, **parameters):
        url = f"http://127.0.0.1:{self.port}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url, timeout=60) as reply:
            return json.load(reply)["data"]

    def values(self, query, is_instant=True):
        """Those that Grafana would draw."""
        if is_instant:
            points = [series["value"] for series in self.ask("query", query=query)["result"]]
        else:
            found = self.ask("query_range", query=query, start=time.time() - 60, end=time.time(), step=1)
            points = [point for series in found["result"] for point in series["values"]]
        return [float(value) for _, value in points if math.isfinite(float(value))]


def dashboard_queries(board):
    for path in FOLDER.iterdir():
        page = json.loads(path.read_text())
        targets = [target for panel in page["panels"] for target in panel["targets"]]
        for target in targets + page["annotations"].get("list", []):
            query = target["expr"]
            for name, value in {**VARIABLES, "$board": board}.items():
                query = query.replace(name, value)
            yield query, target.get("instant", False)


@pytest.fixture
def stack(tmp_path, kafka_address, redis_url, prefix):
    if not shutil.which("prometheus"):
        pytest.skip("this test needs a real Prometheus, and `prometheus` is not installed")
    with Deployment(tmp_path, kafka_address, redis_url, prefix) as deployment:
        deployment.variables["BURSTWATCH_TOKEN"] = TOKEN
        workers = [deployment.start_worker() for _ in range(2)]
        feed_port = free_port()
        with Prometheus(
            tmp_path / "prometheus", [feed_port, *(worker.port for worker in workers)]
        ) as prometheus:
            wait_until(deployment.is_shared_out, "the workers to share the partitions")
            # A rate needs a sample from before the posts.
            wait_until(lambda: len(prometheus.values("burstwatch_posts_total")) == 2, "the first scrape")
            feed = Process(
                tmp_path, ["demo", "--feed", f"--listen=127.0.0.1:{feed_port}"], deployment.variables
            )
            yield deployment, prometheus
            assert feed.stop() == 0, feed.log


def test_the_demo_reaches_the_page_the_dashboards_and_a_subscriber(stack):
    deployment, prometheus = stack

    for worker in deployment.workers:
        wait_until(
            lambda worker=worker: boards_with_topics(worker) >= {"games", "makers", "town"}, "the page"
        )

    silent = {*dashboard_queries(".*"), *dashboard_queries("(town|games)")}
    assert len(silent) > 30
    deadline = time.monotonic() + 120
    while silent := {query for query in silent if not prometheus.values(*query)}:
        assert time.monotonic() < deadline, f"no data for {silent}"
        time.sleep(0.5)
    assert "town" in prometheus.ask("label/board/values", **{"match[]": "burstwatch_open_topics"})
    rules = [rule for group in prometheus.ask("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}

    assert first_line_of_subscriber(deployment).startswith("town ")


def boards_with_topics(worker):
    return {card["board"] for card in json.loads(worker.get("/api/topics", TOKEN))["topics"]}


def first_line_of_subscriber(deployment):
    program, _with_faust = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/messages.md").read_text(), re.DOTALL
    )
    program = program.replace("127.0.0.1:9092", deployment.settings.kafka)
    program = program.replace("burstwatch.events", deployment.topic(EVENTS))
    output = deployment.folder / "subscriber.txt"
    with output.open("w") as file:
        subscriber = subprocess.Popen(
            [sys.executable, "-c", program], stdout=file, preexec_fn=die_with_parent
        )
    try:
        return wait_until(output.read_text, "the subscriber to print an emergency", 60)
    finally:
        subscriber.kill()
        subscriber.wait()

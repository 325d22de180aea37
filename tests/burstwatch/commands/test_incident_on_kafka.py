"""An incident from page to all-clear on two workers, with a kill in between."""

import json
import shutil
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, Request, build_opener

import pytest
import yaml
from msgspec.structs import replace

from detection.records import DAY
from scripts.services import Server
from streams.codec import encode_record
from streams.topics import EVENTS
from tests.boards import BOARD, MINUTE, by_time, usual
from tests.deployment import Deployment, wait_until
from tests.incidents import FIXED, LATER, OUTAGE

PATIENCE_SECONDS = 120


class Receiver(ThreadingHTTPServer):
    """A webhook in a thread, since the test itself waits in plain calls."""

    def __init__(self):
        received = self.received = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(204)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class Alertmanager(Server):
    ready_line = "Listening on"

    def __init__(self, folder, receiver):
        super().__init__(folder)
        if not (program := shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")):
            pytest.skip("this test needs a real Alertmanager, and `prometheus-alertmanager` is not installed")
        config = {
            "route": {"receiver": "test", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}],
        }
        (folder / "config.yml").write_text(yaml.safe_dump(config))
        self.url = f"http://127.0.0.1:{self.port}/api/v2/alerts"
        self.command = [
            program,
            "--config.file=config.yml",
            "--storage.path=data",
            "--cluster.listen-address=",
        ]
        self.command.append(f"--web.listen-address=127.0.0.1:{self.port}")

    def states(self):
        """Of the alerts that fire."""
        return [alert["annotations"]["state"] for alert in call(self.url)]


def call(url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE_SECONDS) as reply:
        return json.load(reply)


def acknowledge_through_the_api(worker, topic_id, note):
    call(f"http://127.0.0.1:{worker.port}/api/incidents/{topic_id}/acknowledge", {"note": note})


def play_an_incident(folder, deployment, acknowledge):
    """`acknowledge(worker, topic_id, note)` is how a person answers the page."""

    def send(posts, start=0.0):
        dated = by_time(replace(post, board=BOARD, created_at=start + post.created_at) for post in posts)
        deployment.send([(BOARD, encode_record(post)) for post in dated], placing="home")

    def wait_for(kind, states):
        wait_until(lambda: kind in [sent["kind"] for sent in hook.received], kind, PATIENCE_SECONDS)
        wait_until(
            lambda: alertmanager.states() == states, f"Alertmanager to have {states}", PATIENCE_SECONDS
        )
        # Only a kill between sending a message and recording it may repeat it.
        deployment.settle()

    with (
        Receiver() as hook,
        Receiver() as pager,
        Alertmanager(folder / "alertmanager", pager) as alertmanager,
    ):
        deployment.variables["BURSTWATCH_NOTIFY_TO"] = f"{hook.url},{alertmanager.url}"
        workers = [deployment.start_worker() for _ in range(2)]
        wait_until(deployment.is_shared_out, "the workers to share the partitions")
        start = time.time() - 45 * MINUTE
        send(
            [
                *usual(start - 21 * DAY, start),
                *(replace(post, created_at=start + post.created_at) for post in OUTAGE),
            ]
        )
        wait_for("emergency", ["open"])
        topic_id = hook.received[0]["incident"]["id"]

        [notifier] = [worker for worker in workers if worker.metric("burstwatch_incident_ongoing{") == [1]]
        [other] = set(workers) - {notifier}
        acknowledge(other, topic_id, "Rolling back")
        wait_for("acknowledged", ["acknowledged"])

        notifier.stop(signal.SIGKILL)
        wait_until(deployment.is_shared_out, "the other worker to take over")
        assert json.loads(other.get(f"/api/incidents/{topic_id}"))["state"] == "acknowledged"
        send([*FIXED, LATER], start)
        wait_for("resolved", [])
        wait_until(lambda: len(pager.received) > 1, "Alertmanager to tell its receiver", PATIENCE_SECONDS)

        told = [sent for sent in hook.received if sent["kind"] != "digest"]
        assert [(sent["kind"], sent["incident"]["id"]) for sent in told] == [
            (kind, topic_id) for kind in ("emergency", "acknowledged", "resolved")
        ]
        assert "Note: Rolling back" in told[1]["text"]
        assert [(sent["status"], sent["commonLabels"]["topic_id"]) for sent in pager.received] == [
            (status, topic_id) for status in ("firing", "resolved")
        ]
        assert other.metric("burstwatch_incident_ongoing{") == [0]
        *_, last = (event for event in deployment.messages(EVENTS) if event["topic_id"] == topic_id)
        assert [step["kind"] for step in last["incident"]["steps"]] == ["opened", "acknowledged", "resolved"]


def test_a_webhook_and_alertmanager_each_get_every_step_once(tmp_path, kafka_address, redis_url, prefix):
    with Deployment(tmp_path, kafka_address, redis_url, prefix) as deployment:
        play_an_incident(tmp_path, deployment, acknowledge_through_the_api)

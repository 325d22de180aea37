"""An incident from page to all-clear in a browser, on two workers, with a kill in between."""

import json
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml
from msgspec.structs import replace
from playwright.sync_api import expect, sync_playwright

from detection.records import DAY
from scripts.services import Server
from streams.codec import encode_record
from streams.topics import EVENTS
from tests.boards import BOARD, MINUTE, by_time, usual
from tests.deployment import Deployment, wait_until
from tests.incidents import FIXED, LATER, OUTAGE
from tests.pages import chromium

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
        with build_opener(ProxyHandler({})).open(self.url, timeout=PATIENCE_SECONDS) as reply:
            return [alert["annotations"]["state"] for alert in json.load(reply)]


class Person:
    """At a browser, which has a thread of its own, since Playwright keeps an event loop running."""

    def __init__(self):
        self._options, self._thread = chromium(), ThreadPoolExecutor(1)

    def __enter__(self):
        def start():
            self._playwright = sync_playwright().start()
            self._tab = self._playwright.chromium.launch(**self._options).new_page()
            self._tab.set_default_timeout(PATIENCE_SECONDS * 1000)

        self._thread.submit(start).result()
        return self

    def __exit__(self, *_error):
        self._thread.submit(self._playwright.stop).result()
        self._thread.shutdown()

    def opens(self, url):
        self._thread.submit(self._tab.goto, url).result()

    def sees(self, selector, *texts):
        def look():
            expect(self._tab.locator(selector)).to_contain_text(list(texts), timeout=PATIENCE_SECONDS * 1000)
            return self._tab.title()

        return self._thread.submit(look).result()

    def acknowledges(self, note):
        def answer():
            self._tab.locator("main").get_by_role("button", name="Acknowledge").click()
            self._tab.get_by_label("Note").fill(note)
            self._tab.keyboard.press("Enter")

        self._thread.submit(answer).result()


def play_an_incident(folder, deployment, person):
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
        person.opens(f"http://127.0.0.1:{notifier.port}/#topic={topic_id}")
        assert person.sees(".steps li", "Opened").startswith("(1) ")
        person.acknowledges("Rolling back")
        wait_for("acknowledged", ["acknowledged"])
        person.sees(".steps li", "Opened", "Acknowledged: Rolling back")

        notifier.stop(signal.SIGKILL)
        assert "Server lost" in person.sees("#notices .notice", "The server does not answer")
        wait_until(deployment.is_shared_out, "the other worker to take over")
        person.opens(f"http://127.0.0.1:{other.port}/#topic={topic_id}")
        person.sees(".incident .badge", "acknowledged")
        send([*FIXED, LATER], start)
        wait_for("resolved", [])
        assert "(1)" not in person.sees(".steps li", "Opened", "Acknowledged: Rolling back", "Resolved")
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
    with Deployment(tmp_path, kafka_address, redis_url, prefix) as deployment, Person() as person:
        play_an_incident(tmp_path, deployment, person)

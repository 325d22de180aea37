"""`watch`, and `ingest` with a worker, as processes between a loopback Discourse and a loopback webhook."""

import asyncio
import signal
import time
from itertools import combinations

import pytest

from agents.notifier.outbox import Outbox
from burstwatch.demo.chatter import chatter
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from detection.detector import warm_up
from detection.records import DAY, HOUR
from state.boards import read_counts, stale_boards
from tests.deployment import Process
from tests.forums import FakeDiscourse, FakeWebhook

# Each post of an outage has its title and two of its complaints.
OUTAGES = {
    "Login is down": ["Login outage.", "Error 503.", "Locked out.", "Password refused.", "Server down."],
    "Checkout hacked": ["Cards stolen.", "A breach.", "Details leaked.", "Fraud.", "Compromised!"],
    "Quillsync crashed": ["Notebooks lost.", "Data corrupted.", "It crashes.", "Backup gone.", "Frozen."],
}


class Scene:
    def __init__(self, folder, forum, hook, settings):
        self.folder, self.forum, self.hook, self.settings = folder, forum, hook, settings
        self.board = forum.url.removeprefix("http://")
        self.processes = []

    def write_history(self):
        """A week of chatter, and an outage two hours ago."""
        now, topics = time.time(), {}
        week = chatter(now - 7 * DAY, now - 3 * HOUR, posts_a_day=100)
        for post in week:
            written = self.forum.write(
                post.text,
                title=post.title,
                author=post.author,
                at=post.created_at,
                topic_id=topics.get(post.thread_id),
            )
            topics[post.thread_id] = written["topic_id"]
        self.write_outage("Quillsync crashed", at=now - 2 * HOUR)

    def write_outage(self, title, at=None):
        for number, complaints in enumerate(combinations(OUTAGES[title], 2)):
            self.forum.write(" ".join(complaints), title=title, author=f"{title[0]}{number}", at=at)

    def start(self, interval=0.05):
        polling = [self.forum.url, "--interval", str(interval)]
        variables = {"BURSTWATCH_NOTIFY_TO": f"{self.hook.url}/hunter2"}
        if self.settings.kafka:
            for name in "kafka", "redis", "prefix", "partitions":
                variables[f"BURSTWATCH_{name.upper()}"] = str(getattr(self.settings, name))
        commands = [["ingest", *polling], ["worker"]] if self.settings.kafka else [["watch", *polling]]
        self.processes = [Process(self.folder, command, variables) for command in commands]

    async def stop(self, how):
        return [await asyncio.to_thread(process.stop, how) for process in self.processes]

    async def until(self, condition):
        async with asyncio.timeout(90):
            while not await condition():
                for process in self.processes:
                    assert process.is_alive, process.log
                await asyncio.sleep(0.1)

    async def has_heard(self, count):
        """And has recorded it."""

        async def heard():
            if len(self.hook.received) < count:
                return False
            async with open_store(self.settings) as store:
                return not await Outbox(store, f"{self.hook.url}/hunter2").read()

        await self.until(heard)
        return [(sent["kind"], sent["topics"][0]["headline"].split()[0]) for sent in self.hook.received]

    async def becomes(self, *, stale):
        async def is_so():
            async with open_store(self.settings) as store:
                return bool(await stale_boards(store, [self.board], time.time())) == stale

        await self.until(is_so)

    async def shows(self, metric, value):
        async def is_so():
            return sum(await asyncio.to_thread(self.processes[0].metric, metric)) >= value

        await self.until(is_so)


@pytest.fixture(params=["embedded", "kafka"])
def settings(request, tmp_path):
    warm_up()
    if request.param == "embedded":
        return Settings(state=str(tmp_path / "burstwatch.sqlite"))
    kafka, redis, prefix = map(request.getfixturevalue, ("kafka_address", "redis_url", "prefix"))
    return Settings(kafka=kafka, redis=redis, prefix=prefix, partitions=2)


@pytest.fixture
async def scene(tmp_path, settings):
    async with FakeDiscourse() as forum, FakeWebhook() as hook:
        scene = Scene(tmp_path, forum, hook, settings)
        yield scene
        await scene.stop(signal.SIGKILL)


async def test_an_incident_is_told_once_across_a_kill_and_history_is_not_told(scene):
    scene.write_history()
    scene.start()
    await scene.shows("burstwatch_source_posts_total", len(scene.forum.posts))
    scene.write_outage("Login is down")
    assert await scene.has_heard(1) == [("emergency", "Login")]
    assert scene.hook.received[0]["topics"][0]["links"][0].startswith(f"{scene.forum.url}/t/")

    await scene.stop(signal.SIGKILL)
    scene.write_outage("Checkout hacked")
    scene.start()
    # Events come in order, so a repeat of the first page would come before the second.
    assert await scene.has_heard(2) == [("emergency", "Login"), ("emergency", "Checkout")]

    await scene.becomes(stale=False)
    scene.forum.faults += [500] * 10_000
    await scene.becomes(stale=True)
    await scene.shows("burstwatch_source_failures_total", 1)

    assert set(await scene.stop(signal.SIGTERM)) == {0}
    assert not any("hunter2" in process.log or "Traceback" in process.log for process in scene.processes)
    async with open_store(scene.settings) as store:
        days = await read_counts(store, scene.board, "users")
    weights = [5 if post["post_number"] == 1 and post["topic_title"] else 1 for post in scene.forum.posts]
    assert sum(int(rows["count"].sum()) for rows in days.values()) == sum(weights)

"""What needs Kafka and Redis: the worker against Kafka Streams, its memory, its latency and its page."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import msgspec
import numpy as np

from benchmarks.deployment import Deployment, Worker
from benchmarks.figures import Figure, ratio
from benchmarks.inputs import START, Input, forum, until, written
from benchmarks.processes import BURSTWATCH, PEERS, cpu_seconds, peak_megabytes, run
from burstwatch.runtime.servers import open_kafka
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import DAY, Post
from scripts.services import Kafka, Redis, kafka_jars
from streams.topics import EVENTS, POSTS

LIVE_POSTS_A_SECOND = 5000
SENDS_A_SECOND = 100
LAST_EVENT_SECONDS = 4
IDLE_SECONDS = 9

Servers = tuple[Kafka, Redis]


@contextmanager
def servers() -> Iterator[Servers]:
    # Workers that start together then share the partitions from the first post on.
    patient = {"group.initial.rebalance.delay.ms": "1000"}
    with Kafka(Path("kafka").resolve(), properties=patient) as kafka, Redis(Path("redis").resolve()) as redis:
        yield kafka, redis


def against_peers(servers: Servers, source: Input) -> Iterator[Figure]:
    deployment = Deployment(*servers, source)
    yield Figure("`ingest` of a file", source.posts / deployment.ingest.cpu_seconds, "{:,.0f} posts/s")
    ours = deployment.rate()
    for name, store, at_least in ("in memory", "memory", 2), ("as it comes", "rocksdb", 10):
        theirs = _kafka_streams_rate(deployment, store)
        yield ratio(f"`worker` against Kafka Streams {name}: {source.name}", ours, theirs, at_least)
    two = Deployment(*servers, source).rate(workers=2)
    rates = f"{two:,.0f} against {ours:,.0f} posts/s"
    yield Figure("CPU per post, two workers against one", ours / two, "{:.2f}×", rates, at_most=1.15)


def many_boards(servers: Servers, posts: int) -> Iterator[Figure]:
    quiet = Deployment(*servers, written("quiet", forum(1000, 100), posts)).rate()
    deployment = Deployment(*servers, written("one board of 100,000 posts a day", forum(1, 100_000), posts))
    with deployment.worked() as ([worker], busy):
        yield ratio("`worker`: 1,000 quiet boards against one busy board", quiet, busy, at_least=0.5)
        yield _memory(deployment, worker)


def with_history(servers: Servers, posts: int) -> Iterator[Figure]:
    history = until(START + 30 * DAY, forum(200, posts // 5000))
    deployment = Deployment(*servers, written("200 boards and 30 days", history))
    with deployment.worked() as ([worker], _):
        yield _memory(deployment, worker, at_most=500)
        for name, path in ("topics", "/api/topics"), ("term look-up", "/api/terms?board=b0&q=server"):
            started = time.perf_counter()
            build_opener(ProxyHandler({})).open(f"{worker.url()}{path}").read()
            waited = 1000 * (time.perf_counter() - started)
            yield Figure(f"The page's {name}", waited, "{:.0f} ms", "wall time, first request")
        cost = run(*BURSTWATCH, "explain", "b0", "server", variables=deployment.variables)
        yield Figure("`explain` from Redis", cost.wall_seconds, "{:.2f} s", "wall time")

        before = cpu_seconds(worker.process.pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(worker.process.pid) - before) / IDLE_SECONDS
        yield Figure("An idle worker's share of a core", share, "{:.1%}", "200 boards", at_most=0.02)


def latency(servers: Servers, posts: int) -> Iterator[Figure]:
    """A hundred warmed-up boards meet a day of ten times their usual posts, from its midnight on."""
    today = START + 6 * DAY
    deployment = Deployment(*servers, written("history", until(today, forum(100, 100))))
    live = list(islice(forum(100, 1000, today, posts_a_story=250), posts // 5))
    with deployment.worked():
        delays = 1000 * np.array(asyncio.run(_delays(deployment, live)))
    name = f"From the deciding post to its event at {LIVE_POSTS_A_SECOND:,} posts/s, p99"
    spread = f"{len(delays):,} events, median {np.median(delays):.0f} ms"
    yield Figure(name, float(np.percentile(delays, 99)), "{:.0f} ms", spread, at_most=250)


def _kafka_streams_rate(deployment: Deployment, store: str) -> float:
    jars = kafka_jars(PEERS / "kafka-streams-pom.xml")
    # The parallel collector takes less CPU than the default one.
    java = "java", "-XX:+UseParallelGC", "-cp", jars / "*", PEERS / "DailyCounts.java"
    topic, posts = f"{deployment.prefix}.{POSTS.name}", deployment.backlog.posts
    return float(run(*java, deployment.kafka.address, topic, posts, store, "kafka-streams").output)


def _memory(deployment: Deployment, worker: Worker, at_most: float | None = None) -> Figure:
    name = f"Peak memory of a worker with {deployment.backlog.name}"
    source = f"{deployment.backlog.posts:,} posts; Redis holds {deployment.stored_megabytes():.0f} MB"
    return Figure(name, peak_megabytes(worker.process.pid), "{:.0f} MB", source, at_most=at_most)


async def _delays(deployment: Deployment, posts: list[Post]) -> list[float]:
    """Sends at a steady rate. An event's `at` is the time of the post that decided it."""
    sent: dict[tuple[str, float], float] = {}
    delays: list[float] = []
    async with open_kafka(Settings(kafka=deployment.kafka.address, prefix=deployment.prefix)) as broker:

        async def listen() -> None:
            async for payload in broker.follow(EVENTS, from_start=False):
                event = msgspec.json.decode(payload, type=Event)
                if sent_at := sent.get((event.board, event.at.timestamp())):
                    delays.append(time.monotonic() - sent_at)

        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(listen())
            await asyncio.sleep(1)
            started, step = time.monotonic(), LIVE_POSTS_A_SECOND // SENDS_A_SECOND
            for first in range(0, len(posts), step):
                await asyncio.sleep(started + first / LIVE_POSTS_A_SECOND - time.monotonic())
                some = posts[first : first + step]
                for post in some:
                    sent.setdefault((post.board, post.created_at), time.monotonic())
                await broker.publish({POSTS: some})
            await asyncio.sleep(LAST_EVENT_SECONDS)
            listening.cancel()
    return delays

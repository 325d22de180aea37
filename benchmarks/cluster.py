"""What needs Kafka and Redis: the worker against its peers, its memory, its latency and its page."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import msgspec
import numpy as np
from redis import Redis as RedisClient

from benchmarks.deployment import Deployment
from benchmarks.figures import Figure, ratio
from benchmarks.inputs import START, Input, forum, written
from benchmarks.processes import BURSTWATCH, PEERS, cpu_seconds, peak_megabytes, run
from burstwatch.servers import open_kafka
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import DAY, Post
from scripts.services import Kafka, Redis
from streams.topics import EVENTS, POSTS

LIVE_POSTS_A_SECOND = 5000
SENDS_A_SECOND = 100
IDLE_SECONDS = 10

Servers = tuple[Kafka, Redis]


@contextmanager
def servers() -> Iterator[Servers]:
    # Workers that start together then share the partitions from the first post on.
    patient = {"group.initial.rebalance.delay.ms": "1000"}
    with Kafka(Path("kafka").resolve(), properties=patient) as kafka, Redis(Path("redis").resolve()) as redis:
        yield kafka, redis


def against_peers(servers: Servers, source: Input, peer_python: Path) -> Iterator[Figure]:
    deployment = Deployment(*servers, source)
    yield Figure("`ingest` of a file", source.posts / deployment.ingest.cpu_seconds, "{:,.0f} posts/s")
    ours = deployment.rate()
    for name, script, place, at_least in (
        ("Quix Streams", "quix.py", "quix-state", 10),
        ("plain faust", "plain_faust.py", deployment.redis.url, 20),
    ):
        topic, before = f"{deployment.prefix}.posts", cpu_seconds(deployment.redis_pid)
        cost = run(peer_python, PEERS / script, deployment.kafka.address, topic, source.posts // 20, place)
        posts, seconds = map(float, cost.output.split())
        theirs = posts / (seconds + cpu_seconds(deployment.redis_pid) - before)
        yield ratio(f"`worker` against {name}: {source.name}", ours, theirs, at_least)
    two = Deployment(*servers, source).rate(workers=2)
    rates = f"{two:,.0f} against {ours:,.0f} posts/s"
    yield Figure("CPU per post, two workers against one", ours / two, "{:.2f}×", rates, at_most=1.15)


def many_boards(servers: Servers, posts: int) -> Iterator[Figure]:
    quiet = Deployment(*servers, written("quiet", forum(1000, 100), posts)).rate()
    busy = Deployment(*servers, written("busy", forum(1, 100_000), posts)).rate()
    yield ratio("`worker`: 1,000 quiet boards against one busy board", quiet, busy, at_least=0.5)


def with_history(servers: Servers, posts: int) -> Iterator[Figure]:
    """One worker with 200 boards and 30 days behind it, which then meets a busy day."""
    boards, today, posts_a_day = 200, START + 30 * DAY, max(posts // 5000, 1)
    history = takewhile(lambda post: post.created_at < today, forum(boards, posts_a_day))
    deployment = Deployment(*servers, written("history", history))
    with RedisClient.from_url(deployment.redis.url) as redis:
        redis.flushall()
        with deployment.worked() as ([worker], _):
            pid, held = worker.process.pid, f"{deployment.backlog.posts:,} posts"
            name = "with 200 boards and 30 days"
            yield Figure(
                f"Peak memory of a worker {name}", peak_megabytes(pid), "{:.0f} MB", held, at_most=500
            )
            yield Figure(f"Memory of Redis {name}", redis.info()["used_memory"] / 1e6, "{:.0f} MB", held)

            live = list(islice(forum(boards, 5 * posts_a_day, today), posts // 5))
            delays = 1000 * np.array(asyncio.run(_delays(deployment, live)))
            name = f"From the deciding post to its event at {LIVE_POSTS_A_SECOND:,} posts/s, p99"
            spread = f"{len(delays):,} events, median {np.median(delays):.0f} ms"
            yield Figure(name, float(np.percentile(delays, 99)), "{:.0f} ms", spread, at_most=250)

            for name, path in ("topics", "/api/topics"), ("term look-up", "/api/terms?board=b0&q=server"):
                started = time.perf_counter()
                build_opener(ProxyHandler({})).open(f"{worker.url()}{path}").read()
                waited = 1000 * (time.perf_counter() - started)
                yield Figure(f"The page's {name}", waited, "{:.0f} ms", "wall time, first request")
            cost = run(*BURSTWATCH, "explain", "b0", "server", variables=deployment.variables)
            yield Figure("`explain` from Redis", cost.wall_seconds, "{:.2f} s", "wall time")

            # The last checkpoint is not idling.
            time.sleep(IDLE_SECONDS)
            before = cpu_seconds(pid)
            time.sleep(IDLE_SECONDS)
            share = (cpu_seconds(pid) - before) / IDLE_SECONDS
            yield Figure("An idle worker's share of a core", share, "{:.1%}", "200 boards", at_most=0.02)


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
            await asyncio.sleep(3)
            listening.cancel()
    return delays

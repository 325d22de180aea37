"""One worker carries many quiet boards far past their retention, and then floods of random words.

`make soak` runs it at full size: 1,000 boards of 100 posts a day for twice the retention.
"""

import asyncio
import sys
from itertools import groupby, islice, takewhile

import numpy as np
import pytest
import redis
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from msgspec.structs import replace

from benchmarks.inputs import START, forum
from benchmarks.processes import cpu_seconds, peak_megabytes
from burstwatch.runtime.servers import open_kafka
from detection.records import DAY, Post
from scripts.services import Redis
from streams.topics import DEAD_LETTERS, POSTS
from tests.deployment import Deployment, wait_until

# Boards do not affect each other, so each is a copy of one of a few.
ORIGINALS = 8
CAP_MEGABYTES = 1000


def interleaved(posts, boards):
    """Each post on all the copies of its board, so that every poll has posts of every board."""
    for start in range(0, len(posts), 100):
        yield [
            replace(post, board=f"b{copy}")
            for post in posts[start : start + 100]
            for copy in range(int(post.board[1:]), boards, ORIGINALS)
        ]


def flood(board, count, at):
    """Posts of 30 words that nobody has used before, each by a new author."""
    letters = np.random.default_rng(board).integers(ord("a"), ord("z") + 1, (count, 30, 9), np.uint8)
    letters[:, :, -1] = ord(" ")
    for number, text in enumerate(letters):
        yield Post(
            f"{number}", f"flooded{board}", at + number / 2, text.tobytes().decode(), author=f"{number}"
        )


def play(deployment, batches):
    """Waits until the worker has stored them, and then frees Kafka's disk."""

    async def send():
        async with open_kafka(deployment.settings) as broker:
            for posts in batches:
                await broker.publish({POSTS: posts})

    asyncio.run(send())
    (worker,) = deployment.workers
    wait_until(
        lambda: not worker.is_alive or not any(worker.metric("burstwatch_consumer_lag")), "no lag", 1800
    )
    assert worker.is_alive, worker.log
    deployment.settle()
    done = {
        TopicPartition(deployment.topic(POSTS), partition): RecordsToDelete(end)
        for partition, end in deployment.ends(POSTS).items()
    }
    deployment.administer(lambda admin: admin.delete_records(done))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a process's memory from /proc")
def test_memory_follows_the_retention_and_not_the_age(request, new_server, kafka_address, prefix, tmp_path):
    is_full = request.config.getoption("--full-size")
    # A weekly sweep shrinks each board, so all rounds end on one weekday.
    boards, days, days_a_round, retention = (1000, 140, 14, 70) if is_full else (8, 84, 28, 12)
    flooded, flooding = (40, 15_000) if is_full else (2, 1000)
    smaller = {} if is_full else {"BURSTWATCH_RETENTION_DAYS": f"{retention}", "BURSTWATCH_MEMORY_MB": "4"}
    originals = takewhile(lambda post: post.created_at < START + days * DAY, forum(ORIGINALS, 100))
    sent, stored = 0, []

    with (
        new_server(Redis, ["--appendonly", "no"]) as server,
        redis.Redis.from_url(server.url) as client,
        Deployment(tmp_path, kafka_address, server.url, prefix, partitions=12) as deployment,
    ):
        deployment.variables |= smaller
        worker = deployment.start_worker()
        pid = worker.process.pid

        def report(name):
            stored.append(client.info()["used_memory"] / 1e6)
            print(
                f"{name}: {sent:,} posts, {cpu_seconds(pid):.0f} s of CPU, "
                f"worker's peak {peak_megabytes(pid):.0f} MB, Redis {stored[-1]:.0f} MB",
                flush=True,
            )

        for number, some in groupby(originals, lambda post: (post.created_at - START) // DAY // days_a_round):
            posts = list(some)
            play(deployment, interleaved(posts, boards))
            sent += len(posts) * boards // ORIGINALS
            report(f"day {min(days, (number + 1) * days_a_round):.0f}")
        steady = stored[-(-retention // days_a_round) - 1 :]

        floods = zip(*(flood(board, flooding, START + days * DAY) for board in range(flooded)), strict=True)
        play(deployment, iter(lambda: [post for posts in islice(floods, 200) for post in posts], []))
        sent += flooded * flooding
        report("after the flood")
        print(f"evictions: {worker.metric('burstwatch_evictions_total')[0]:,.0f}")

        assert worker.metric("burstwatch_posts_total") == [sent]
        assert not deployment.messages(DEAD_LETTERS)
        assert max(steady) < 1.2 * min(steady)
        assert peak_megabytes(pid) < CAP_MEGABYTES

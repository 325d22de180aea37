"""A followed word and a digest through two workers, one of which is killed."""

import asyncio
import signal
import time

from agents.notifier.outbox import Outbox
from agents.notifier.rules import MEMORIES, DestinationMemory
from detection.messages import utc
from detection.records import DAY, HOUR, Post
from streams.codec import encode_record
from tests.deployment import Deployment, Process, wait_until
from tests.forums import FakeWebhook

IMPATIENT = "from agents.notifier import digests; digests.CATCH_UP_SECONDS = 0; import burstwatch.__main__"


def play(deployment, hook):
    now = time.time()
    deployment.variables |= {
        "BURSTWATCH_FOLLOW": "quokka",
        "BURSTWATCH_NOTIFY_TO": hook.url,
        "BURSTWATCH_NOTIFY_DIGEST_AT": f"{utc(now - 2 * HOUR):%H:%M}",
    }
    workers = [deployment.start_worker(launcher=("-c", IMPATIENT)) for _ in range(2)]
    tail = Process(deployment.folder, ["tail", "--from-start"], deployment.variables)
    deployment.workers.append(tail)

    def send(*posts):
        deployment.send([(post.board, encode_record(post)) for post in posts])

    def heard(count):
        wait_until(lambda: len(hook.received) >= count, f"{count} notifications", 60)
        wait_until(lambda: not deployment.stored(lambda store: Outbox(store, hook.url).read()), "the record")

    def miss_a_digest(memory):
        memory.covered.until -= DAY
        return []

    wait_until(lambda: all(worker.get("/readyz") for worker in workers), "the workers")
    send(Post("old", "zoo", now - 5 * HOUR, "Quokkas of old"), Post("new", "zoo", now, "A quokka got out"))
    heard(1)
    deployment.settle()
    deployment.stored(
        lambda store: Outbox(store, hook.url).decide(MEMORIES, DestinationMemory, miss_a_digest)
    )
    [notifier] = [one for one in workers if one.metric('burstwatch_consumer_lag{agent="notifier"')]
    notifier.stop(signal.SIGKILL)
    heard(2)
    send(Post("last", "zoo", time.time(), "Another quokka"))
    heard(3)
    wait_until(lambda: "zoo  Another quokka" in tail.log, "tail to show it", 60)


async def test_each_is_sent_once_and_history_only_in_the_digest(tmp_path, kafka_address, redis_url, prefix):
    def run():
        with Deployment(tmp_path, kafka_address, redis_url, prefix, partitions=2) as deployment:
            play(deployment, hook)

    async with FakeWebhook() as hook:
        await asyncio.to_thread(run)
    told = [(sent["kind"], [use["post_id"] for use in sent["mentions"]]) for sent in hook.received]
    assert told == [("mention", ["new"]), ("digest", ["old"]), ("mention", ["last"])]

"""Topics with one replica, on three brokers of which one dies. `make chaos` runs it."""

import signal

import pytest
from aiokafka.admin import NewTopic
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.demo.stories import forum
from detection.records import DAY, Post
from scripts.services import KafkaCluster, Redis
from state.boards import board_names
from state.lease import Lease
from streams.codec import encode_record
from streams.topics import DEAD_LETTERS, EVENTS, MENTIONS, POSTS, STREAMS, TERMS, TOPICS
from tests.deployment import Deployment, undisturbed, wait_until

PRESENT = 20_000 * DAY
# The broker of each partition. Once the third is dead, partition 2 cannot be read, and 1 cannot publish.
PLACES = {
    POSTS: [1, 2, 3],
    TERMS: [1, 3, 2],
    TOPICS: [1, 2, 3],
    EVENTS: [1],
    MENTIONS: [3],
    DEAD_LETTERS: [2],
}


@pytest.mark.chaos
@pytest.mark.parametrize("worker_starts", ["before", "after"])
def test_the_partitions_of_the_living_brokers_go_on(new_server, tmp_path, worker_starts):
    with new_server(KafkaCluster, 3) as kafka, new_server(Redis) as redis:
        deployment = Deployment(tmp_path, kafka.address, redis.url, "dead", partitions=3)
        topics = [
            NewTopic(deployment.topic(one), -1, -1, {part: [node] for part, node in enumerate(PLACES[one])})
            for one in STREAMS
        ]
        deployment.administer(lambda admin: admin.create_topics(topics))
        partitions = sum(map(len, PLACES.values()))
        wait_until(lambda: len(deployment.leaders()) == partitions, "the topics to be made")
        names = [f"board {number}" for number in range(50)]
        healthy, later = [name for name in names if deployment.home(name) == 0][:2]
        blocked = next(name for name in names if deployment.home(name) == 1)
        posts = list(forum(PRESENT, PRESENT + 4.52 * DAY, posts_a_day=200))
        for post in posts:
            post.id, post.board = f"{post.board}/{post.id}", blocked if post.board == "town" else healthy
        last = Post("1", later, PRESENT + 4.52 * DAY, "words")

        with deployment:
            if worker_starts == "before":
                worker = deployment.start_worker()
                wait_until(deployment.is_shared_out, "the worker to be ready")
            kafka.brokers[3].stop(signal.SIGKILL)
            wait_until(lambda: -1 in deployment.leaders().values(), "Kafka to miss the broker")
            if worker_starts == "after":
                worker = deployment.start_worker()
            deployment.send([(post.board, encode_record(post)) for post in posts])
            wait_until(lambda: healthy in deployment.stored(board_names), "a healthy partition", 60)
            wait_until(lambda: "partition 1: Kafka has not taken" in worker.log, "the log to tell", 60)
            deployment.send([(later, encode_record(last))])
            wait_until(lambda: later in deployment.stored(board_names), "it to go on", 60)

            lease = deployment.stored(lambda store: Lease.find(store, "burst", 1))
            assert lease.cursor.offset < sum(post.board == blocked for post in posts)
            assert "burst is stalled on partition 2: it has no leader" in worker.log
            assert not worker.get("/readyz")
            check = CliRunner().invoke(main, ["check"], env=deployment.variables)
            assert "dead.posts:2 is stalled: it has no leader" in check.output

            kafka.brokers[3].start()
            wait_until(deployment.is_shared_out, "the worker to be ready again")
            deployment.settle()
            assert deployment.results({healthy, blocked, later}) == undisturbed(deployment.home_log())
            assert worker.stop() == 0

"""The commands of a cluster, as separate processes on real Kafka and Redis."""

import asyncio
import json
import secrets
import shutil
import signal
import subprocess
from collections import Counter

import pytest
import redis
from aiokafka import AIOKafkaProducer
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.demo.stories import forum
from detection.jit.keys import name_key
from detection.messages import utc
from detection.records import DAY, Post
from scripts.services import free_port
from state.boards import board_names, read_counts
from streams.codec import encode_record
from streams.topics import DEAD_LETTERS, EVENTS, POSTS, TERMS, TOPICS
from tests.deployment import Deployment, Process, by_board, undisturbed, wait_until
from tests.streams.kafka.batches import batch, produce, record

PRESENT = 20_000 * DAY


@pytest.fixture
def deployment(tmp_path, kafka_address, redis_url, prefix):
    with Deployment(tmp_path, kafka_address, redis_url, prefix) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def posts():
    # They end far from a full hour, so that no tick falls due.
    return list(forum(PRESENT, PRESENT + 4.52 * DAY, posts_a_day=200))


def kcat(deployment, stream, *options, stdin=None):
    if not shutil.which("kcat"):
        pytest.skip("this test needs a second Kafka client, and `kcat` is not installed")
    command = ["kcat", "-q", "-b", deployment.settings.kafka, "-t", deployment.topic(stream), *options]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout.splitlines()


def user_counts(deployment, board):
    counts = Counter()
    for day, rows in deployment.stored(lambda store: read_counts(store, board, "users")).items():
        for key, count in rows.tolist():
            counts[day, key] += count
    return counts


def test_posts_from_kcat_through_two_workers_give_the_events_of_a_replay(deployment, posts):
    workers = [deployment.start_worker(), deployment.start_worker()]
    tail = Process(deployment.folder, ["tail", "--json", "--from-start"], deployment.variables)
    deployment.workers.append(tail)
    lines = [b"%s\t%s" % (post.board.encode(), encode_record(post)) for post in posts]
    kcat(deployment, POSTS, "-P", "-K", "\t", stdin=b"\n".join([b"town\t{broken", *lines]))
    deployment.settle()

    def consumed(stream):
        return [json.loads(line) for line in kcat(deployment, stream, "-C", "-e")]

    expected_events, expected_counts = undisturbed(posts)
    events = consumed(EVENTS)
    assert by_board(events) == expected_events != {}
    assert by_board(consumed(TOPICS)).keys() == expected_events.keys()
    assert {"opened", "closed"} <= {term["change"] for term in consumed(TERMS)}
    assert {letter["payload"] for letter in consumed(DEAD_LETTERS)} == {"{broken"}

    recount = Counter()
    for post in posts:
        if post.board == "town":
            recount[utc(post.created_at).date(), name_key(post.author)] += 5 if post.title else 1
    assert user_counts(deployment, "town") == recount
    assert deployment.results({post.board for post in posts})[1] == expected_counts

    wait_until(lambda: tail.log.count("\n") >= len(events), "tail to print every event")
    assert [json.loads(line) for line in tail.log.splitlines()] == events
    assert tail.stop(signal.SIGINT) == 0
    wait_until(deployment.is_shared_out, "both workers to be ready")
    assert sum(worker.metric("burstwatch_posts_total")[0] for worker in workers) >= len(posts)
    assert all(worker.get("/healthz") for worker in workers)
    assert [worker.stop() for worker in workers] == [0, 0]


def test_an_emptied_redis_is_rebuilt_in_silence_and_what_was_forgotten_stays_so(deployment, posts):
    author = next(post.author for post in reversed(posts) if post.board == "town")
    deployment.send([(post.board, encode_record(post)) for post in posts])
    for arguments in ["hosting"], ["town", "--author", author]:
        result = CliRunner().invoke(main, ["forget", "--yes", *arguments], env=deployment.variables)
        assert result.exit_code == 0, result.output
    worker = deployment.start_worker()
    deployment.settle()
    # Its last checkpoint is also a commit, which is how a rebuild knows what has been published.
    assert worker.stop() == 0
    before = deployment.results({"games", "town"})
    ends = [deployment.ends(stream) for stream in (TERMS, TOPICS, EVENTS)]

    with redis.Redis.from_url(deployment.settings.redis) as client:
        client.delete(*client.keys(f"{deployment.settings.prefix}:*"))
        worker = deployment.start_worker()
        deployment.settle()
        keys = client.keys(f"{deployment.settings.prefix}:*")
        everything = b"".join(value for key in keys for value in [key, *client.hvals(key)])

    assert "rebuilding state" in worker.log
    assert [deployment.ends(stream) for stream in (TERMS, TOPICS, EVENTS)] == ends
    assert deployment.results({"games", "town"}) == before
    assert deployment.stored(board_names) == ["games", "makers", "town"]
    assert b"forum.example/town" in everything
    assert b"forum.example/hosting" not in everything
    assert name_key(author) not in {key for _, key in user_counts(deployment, "town")}


def test_one_bad_record_on_any_topic_costs_one_record(deployment):
    def post(board):
        return encode_record(Post("1", board, PRESENT, "words"))

    def send(stream, *batches):
        asyncio.run(produce(deployment.settings.kafka, deployment.topic(stream), *batches))

    bomb = batch([record(index, bytes(900_000)) for index in range(40)], "zstd")
    odd_header = batch([record(0, post("header"), headers=[(b"\xff", b"")])])
    requests = {"board": secrets.token_urlsafe(450_000)}, {"board": "header", "author": ""}
    forgets = [batch([record(0, json.dumps(one | {"burstwatch": "forget"}).encode())]) for one in requests]
    send(POSTS, bomb, odd_header, *forgets, batch([record(0, post("after"))]))
    send(TOPICS, bomb, odd_header)
    send(EVENTS, bomb, odd_header)
    deployment.start_worker()
    tail = Process(deployment.folder, ["tail", "--from-start"], deployment.variables)
    deployment.workers.append(tail)
    wait_until(deployment.is_settled, "the worker to get past them", 60)

    assert deployment.stored(board_names) == ["after", "header"]
    letters = [(one["source"], one["reason"].partition(":")[0]) for one in deployment.messages(DEAD_LETTERS)]
    assert Counter(letters) == {
        (deployment.topic(POSTS), "too_large"): 2,
        (deployment.topic(POSTS), "bad_field"): 1,
        (deployment.topic(TOPICS), "too_large"): 1,
        (deployment.topic(TOPICS), "bad_message"): 1,
        (deployment.topic(EVENTS), "too_large"): 1,
        (deployment.topic(EVENTS), "bad_message"): 1,
    }
    wait_until(lambda: "not an event" in tail.log, "tail to get past them", 60)
    assert "zstd inflate to over the limit" in tail.log


def test_a_damaged_stored_value_ends_the_worker_with_its_name(deployment):
    with redis.Redis.from_url(deployment.settings.redis) as client:
        client.hset(f"{deployment.settings.prefix}:burst:0", "help", b"not as it was stored")
    worker = deployment.start_worker()

    assert worker.process.wait(60) == 1
    assert "burst:0 'help' is damaged" in worker.log.splitlines()[-1]


async def test_an_open_transaction_shows_everywhere_until_it_ends(deployment, monkeypatch):
    async def until(condition, what):
        await asyncio.to_thread(wait_until, condition, what, 60)

    def check():
        return CliRunner().invoke(main, ["check"], env=deployment.variables)

    monkeypatch.setattr("streams.broker.STALL_SECONDS", 1)
    impatient = "import streams.broker as b; b.STALL_SECONDS = 1; import burstwatch.__main__"
    worker = deployment.start_worker(launcher=("-c", impatient))
    partition, cause = deployment.home("b"), "a producer's open transaction holds back all from offset 0"
    options = {"bootstrap_servers": deployment.settings.kafka, "transactional_id": deployment.settings.prefix}
    async with AIOKafkaProducer(**options) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(
            deployment.topic(POSTS), encode_record(Post("1", "b", PRESENT, "aborted")), b"b"
        )
        await asyncio.to_thread(deployment.send, [("b", encode_record(Post("2", "b", PRESENT, "kept")))])
        await until(lambda: f"burst is stalled on partition {partition}: {cause}" in worker.log, "the log")

        assert worker.metric(f'burstwatch_consumer_lag{{agent="burst",partition="{partition}"') == [2]
        assert worker.metric('burstwatch_stalled_partitions{agent="burst"') == [1]
        assert not worker.get("/readyz")
        result = await asyncio.to_thread(check)
        assert (result.exit_code, f"posts:{partition} is stalled: {cause}" in result.output) == (1, True)
        await producer.abort_transaction()

    await until(lambda: worker.get("/readyz"), "the worker to be ready")
    assert worker.metric("burstwatch_posts_total") == [1]
    assert (await asyncio.to_thread(check)).exit_code == 0


def test_a_missing_server_is_one_clear_line(redis_url):
    nowhere = f"127.0.0.1:{free_port()}"
    for flags, complaint in [
        (["--kafka", nowhere, "--redis", redis_url], f"Kafka at {nowhere}"),
        (["--kafka", nowhere, "--redis", nowhere], f"Redis at {nowhere}"),
        (["--redis", redis_url], "BURSTWATCH_KAFKA"),
        (["--kafka", nowhere], "BURSTWATCH_REDIS"),
    ]:
        result = CliRunner().invoke(main, ["worker", *flags])
        assert result.exit_code == 1
        assert complaint in result.output
        assert result.output.count("\n") == 1

"""The commands of a cluster, as separate processes on real Kafka and Redis."""

import json
import shutil
import signal
import subprocess
from collections import Counter

import pytest
import redis
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.demo.stories import forum
from detection.keys import name_key
from detection.messages import utc
from detection.records import DAY
from scripts.services import free_port
from state.boards import board_names, read_counts
from streams.codec import encode_record
from streams.topics import DEAD_LETTERS, EVENTS, POSTS, TERMS, TOPICS
from tests.deployment import Deployment, Process, by_board, undisturbed, wait_until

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

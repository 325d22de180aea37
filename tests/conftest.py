"""Real servers for the tests: those that BURSTWATCH_KAFKA and BURSTWATCH_REDIS name, or new ones."""

import asyncio
import os
import secrets
import socket

import pytest
import redis
from aiokafka.admin import AIOKafkaAdminClient

from scripts.services import Kafka, Redis, RedisCluster, Unavailable

NAMED_KAFKA = os.environ.get("BURSTWATCH_KAFKA")
NAMED_REDIS = os.environ.get("BURSTWATCH_REDIS")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")
    parser.addoption("--full-size", action="store_true", help="run the chaos and soak tests at full size")
    parser.addoption("--seed", type=int, default=1, help="of the chaos test")
    parser.addoption("--faults", type=int, help="cut the full-size chaos test down to so many")
    parser.addoption("--plan", help="the chaos test's faults by name, with commas between")
    stores = ["cluster", "single", "valkey", "valkey-cluster"]
    parser.addoption("--redis", choices=stores, default="cluster", help="of the full-size chaos test")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full-size"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("chaos")])
        items[:] = [item for item in items if not item.get_closest_marker("chaos")]


def pytest_configure():
    """No test may act on the deployment of whoever runs it."""
    for name in [name for name in os.environ if name.startswith("BURSTWATCH_")]:
        del os.environ[name]


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test counts as a failure under --no-skips.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def new_server(tmp_path_factory):
    """Makes a server that is not yet started, or skips the test and says what the machine lacks."""

    def make(kind, *args, **options):
        try:
            return kind(tmp_path_factory.mktemp(kind.__name__), *args, **options)
        except Unavailable as error:
            pytest.skip(f"this test needs a real {kind.__name__}, and {error}")

    return make


@pytest.fixture(scope="session")
def kafka_address(new_server):
    if NAMED_KAFKA:
        yield NAMED_KAFKA
    else:
        with new_server(Kafka) as server:
            yield server.address


@pytest.fixture(scope="session")
def redis_url(new_server):
    if NAMED_REDIS:
        yield NAMED_REDIS
    else:
        with new_server(Redis) as server:
            yield server.url


@pytest.fixture(scope="session")
def redis_cluster(new_server):
    with new_server(RedisCluster) as cluster:
        yield cluster


@pytest.fixture
def prefix(request):
    """A name of the test's own for topics and keys. They are deleted afterwards from named servers."""
    name = f"test-{secrets.token_hex(4)}"
    yield name
    if NAMED_REDIS and "redis_url" in request.fixturenames:
        with redis.Redis.from_url(
            NAMED_REDIS if "://" in NAMED_REDIS else f"redis://{NAMED_REDIS}"
        ) as client:
            for key in client.scan_iter(f"{name}*"):
                client.delete(key)
    if NAMED_KAFKA and "kafka_address" in request.fixturenames:
        asyncio.run(_delete_topics(name))


async def _delete_topics(prefix):
    admin = AIOKafkaAdminClient(bootstrap_servers=NAMED_KAFKA.split(","))
    await admin.start()
    try:
        await admin.delete_topics([name for name in await admin.list_topics() if name.startswith(prefix)])
    finally:
        await admin.close()


@pytest.fixture
def closed_address():
    """A loopback port that the test holds, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"

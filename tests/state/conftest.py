from contextlib import aclosing

import pytest

from scripts.services import Redis, RedisCluster
from state.redis import RedisStore
from state.sqlite import SqliteStore

VALKEYS = [pytest.param(name, marks=pytest.mark.chaos) for name in ("valkey", "valkey_cluster")]


@pytest.fixture(scope="session")
def valkey(new_server):
    with new_server(Redis, program="valkey-server") as server:
        yield server


@pytest.fixture(scope="session")
def valkey_cluster(new_server):
    with new_server(RedisCluster, program="valkey-server") as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "redis", "redis_cluster", *VALKEYS])
def empty_store(request, tmp_path, prefix):
    if request.param == "sqlite":
        return SqliteStore(tmp_path / "state.sqlite")
    if request.param == "redis":
        return RedisStore(request.getfixturevalue("redis_url"), prefix)
    return RedisStore(request.getfixturevalue(request.param).url, prefix)


@pytest.fixture
async def store(empty_store):
    """Each test that takes it runs on every store."""
    async with aclosing(empty_store):
        await empty_store.set_homes(4)
        yield empty_store

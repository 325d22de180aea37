from contextlib import aclosing

import pytest

from state.redis import RedisStore
from state.sqlite import SqliteStore


@pytest.fixture(params=["sqlite", "redis"])
def empty_store(request, tmp_path, prefix):
    if request.param == "sqlite":
        return SqliteStore(tmp_path / "state.sqlite")
    return RedisStore(request.getfixturevalue("redis_url"), prefix)


@pytest.fixture
async def store(empty_store):
    """Each test that takes it runs on both stores."""
    async with aclosing(empty_store):
        yield empty_store

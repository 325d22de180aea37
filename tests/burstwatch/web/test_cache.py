import asyncio
from itertools import count

from burstwatch.web import cache
from burstwatch.web.cache import Cache


async def test_readers_share_a_reading_until_its_version_changes(monkeypatch):
    readings, kept = count(), Cache(60)

    async def read():
        await asyncio.sleep(0)
        return next(readings)

    monkeypatch.setattr(cache, "READING_SHARE", 1e9)
    assert await asyncio.gather(*(kept.get(read, "a", 1) for _ in range(3))) == [0, 0, 0]
    assert [await kept.get(read, *asked) for asked in [("b", 1), ("a", 1), ("a", 2)]] == [1, 0, 2]
    # As if the reading had been very costly.
    monkeypatch.setattr(cache, "READING_SHARE", 1e-12)
    assert await kept.get(read, "a", 3) == 2

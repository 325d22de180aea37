"""Readings of the store that all the page's readers share, since the agents run on the same core."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

# No reading is repeated so often that it takes more than this share of the core.
READING_SHARE = 0.05
MAX_KEPT = 8


@dataclass
class Cached(Generic[T]):
    value: T
    version: Hashable
    read_at: float
    cpu_seconds: float


class Cache(Generic[T]):
    """A reading lasts for `seconds`, or until another version is asked for."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._kept: dict[Hashable, Cached[T]] = {}
        self._reading = asyncio.Lock()

    async def get(
        self, read: Callable[[], Awaitable[T]], key: Hashable = None, version: Hashable = None
    ) -> T:
        async with self._reading:
            kept = self._kept.pop(key, None)
            if not (kept and self._is_fresh(kept, version)):
                started = time.process_time()
                kept = Cached(await read(), version, time.monotonic(), time.process_time() - started)
            self._kept[key] = kept
            if len(self._kept) > MAX_KEPT:
                del self._kept[next(iter(self._kept))]
            return kept.value

    def _is_fresh(self, kept: Cached[T], version: Hashable) -> bool:
        lifetime = self._seconds if version == kept.version else 0.0
        return time.monotonic() - kept.read_at < max(lifetime, kept.cpu_seconds / READING_SHARE)

"""Summaries of 200 boards from the live state, and what following words costs."""

import asyncio
import heapq
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

from redis import Redis as RedisClient

from benchmarks.figures import Figure, ratio
from benchmarks.inputs import forum
from benchmarks.processes import BURSTWATCH, run
from burstwatch.runtime.running import play
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from detection.records import DAY, Post
from scripts.services import Redis
from state.redis import RedisStore
from state.sqlite import SqliteStore
from state.summaries import summarise

QUIET_BOARDS, LARGE_BOARDS, DAYS = 190, 10, 36
FOLLOW = ("lawsuit", "data breach", "refund", "vulnerability", "security")


def summaries(posts: int) -> Iterator[Figure]:
    """By default the quiet boards have 50 posts a day, and the large ones 2,500."""
    yield _following(posts // 5)
    now, quiet, large = time.time(), posts // 10_000, posts // 200
    source = (
        f"{QUIET_BOARDS} boards of {quiet:,} posts a day and {LARGE_BOARDS} of {large:,}, for {DAYS} days"
    )
    with Redis(Path("summary-redis").resolve()) as redis:
        on_redis = Settings(redis=redis.url, follow=FOLLOW)
        play(_batches(_posts(now, quiet, large)), on_redis, {}, RedisStore(redis.url, on_redis.prefix))
        on_file = Settings(state="summary.sqlite", follow=FOLLOW)
        asyncio.run(_copy(redis.url, on_file))
        for name, settings, flags in (
            ("Redis", on_redis, ["--redis", redis.url]),
            ("SQLite", on_file, ["--state", on_file.state]),
        ):
            for days in 1, 7:
                seconds, cpu_seconds = min(asyncio.run(_timed(settings, now, days)) for _ in range(3))
                title = f"A summary of 200 boards from {name}, `--days {days}`"
                yield Figure(title, seconds, "{:.2f} s", f"{cpu_seconds:.2f} s of CPU; {source}", at_most=2)
            command = partial(
                run, *BURSTWATCH, "summary", *flags, variables={"BURSTWATCH_FOLLOW": ",".join(FOLLOW)}
            )
            best = min((command() for _ in range(3)), key=lambda usage: usage.wall_seconds)
            title, cpu = f"`summary` from {name}, start-up included", f"{best.cpu_seconds:.2f} s of CPU"
            yield Figure(title, best.wall_seconds, "{:.2f} s", cpu, at_most=2)


def _following(count: int) -> Figure:
    posts = list(islice(forum(40, 100), count))

    def rate(settings: Settings) -> float:
        started = time.process_time()
        play(_batches(iter(posts)), settings, {}, SqliteStore())
        return count / (time.process_time() - started)

    rates = [(rate(Settings(follow=FOLLOW)), rate(Settings())) for _ in range(2)]
    return ratio(
        f"The agents with {len(FOLLOW)} followed words against none", *map(max, zip(*rates, strict=True))
    )


def _posts(now: float, quiet: int, large: int) -> Iterator[Post]:
    def renamed(post: Post) -> Post:
        post.board = f"large-{post.board}"
        return post

    start = now - DAYS * DAY
    both = forum(QUIET_BOARDS, quiet, start), map(renamed, forum(LARGE_BOARDS, large, start))
    return takewhile(lambda post: post.created_at < now, heapq.merge(*both, key=lambda post: post.created_at))


def _batches(posts: Iterator[Post]) -> Iterator[list[Post]]:
    return iter(lambda: list(islice(posts, 10_000)), [])


async def _copy(url: str, settings: Settings) -> None:
    """Both stores hold the same bytes, so the posts need be played only once."""
    source, target = RedisStore(url, settings.prefix), SqliteStore(Path(settings.state))
    with RedisClient.from_url(url) as client:
        for key in client.scan_iter():
            table = key.decode().partition(":")[2]
            await target.write({table: await source.read(table)})
    await source.aclose()
    await target.aclose()


async def _timed(settings: Settings, now: float, days: int) -> tuple[float, float]:
    """The wall time, and this process's CPU time."""
    async with open_store(settings) as store:
        started, cpu_started = time.perf_counter(), time.process_time()
        found = await summarise(store, settings.of, now, days)
        assert len(found) == QUIET_BOARDS + LARGE_BOARDS
        return time.perf_counter() - started, time.process_time() - cpu_started

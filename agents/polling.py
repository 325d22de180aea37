"""Live sources into the posts stream, with their cursors in the store and their health on show."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from agents import metrics, wall_clock
from agents.notifier.outbox import Outbox, OutboxEntry
from agents.service import Service
from detection.records import Post
from state.boards import mark_current
from state.health import ONLY_POLLER, REPORTED_SECONDS, SourceReport, source_changes, take_over
from state.live_from import clear_live_from
from state.store import Store, StoreUnavailable
from streams.sinks import wording
from streams.sources.health import SourceHealth
from streams.sources.runner import SourceRunner
from streams.sources.settings import SourceSettings

CURSORS = "sources"
REPORT_SECONDS = 1.0
# A source that has been stale and has not answered for this long is worth a message.
DEAD_AFTER_SECONDS = 1800.0

# Returns once the posts are safe.
Publish = Callable[[list[Post]], Awaitable[None]]


class Polling(Service):
    """`destinations` hear of a source that has died. Polling goes on while the store is away."""

    def __init__(
        self,
        sources: Sequence[SourceSettings],
        store: Store,
        publish: Publish,
        destinations: Sequence[str],
        name: str = ONLY_POLLER,
    ) -> None:
        super().__init__()
        self._name = name
        self._reports: dict[str, SourceReport] = {}
        self._sources = sources
        self._store = store
        self._publish = publish
        self._outboxes = [Outbox(store, destination) for destination in destinations]
        self._started_at = time.time()
        self._unsaved_cursors: dict[str, bytes] = {}
        self._saving = asyncio.Lock()
        self._current_until: dict[str, float] = {}
        self._announced: dict[str, float] = {}
        self._health: dict[str, SourceHealth] = {}
        # The sources whose last delivery was history.
        self._loading: set[str] = set()
        self._counted: dict[tuple[object, str], int] = defaultdict(int)

    async def on_start(self) -> None:
        self._runner = SourceRunner(self._sources, self._deliver, await self._store.read(CURSORS))
        self._health = {health.name: health for health in self._runner.health}
        boards = {health.name: health.boards for health in self._runner.health}
        with suppress(StoreUnavailable):
            await take_over(self._store, self._name, boards, time.time())
        await self._report()

    @Service.task
    async def _poll(self) -> None:
        await self._runner.run()

    @Service.task
    async def _keep_reporting(self) -> None:
        async for _ in self.itertimer(REPORT_SECONDS):
            await self._report()

    async def _deliver(self, name: str, posts: list[Post], cursor: bytes) -> None:
        boards = {post.board for post in posts}
        history = boards if self._is_history(self._health[name], time.time()) else set()
        with suppress(StoreUnavailable):
            # A board must neither get ticks nor count as caught up between two pages of its history.
            await self._mark_current(dict.fromkeys(history | (boards - self._current_until.keys()), 0.0))
            await clear_live_from(self._store, history)
        await self._publish(posts)
        self._unsaved_cursors[name] = cursor
        with suppress(StoreUnavailable):
            await self._save_cursors()

    def _is_history(self, health: SourceHealth, now: float) -> bool:
        """From a start or a stale spell until the source is up to date. `health` is of the step before."""
        if now > health.stale_at:
            self._loading.add(health.name)
        elif not health.catching_up:
            self._loading.discard(health.name)
        return health.name in self._loading

    async def _save_cursors(self) -> None:
        async with self._saving:
            if cursors := dict(self._unsaved_cursors):
                await self._store.write({CURSORS: cursors})
                self._unsaved_cursors = dict(self._unsaved_cursors.items() - cursors.items())

    async def _report(self) -> None:
        runner, now = self._runner, wall_clock.present(time.time()).earliest
        for health in runner.health:
            self._measure(health)
        with suppress(StoreUnavailable):
            await self._save_cursors()
            await self._mark_current(runner.current_until())
            await self._store_health(runner.health, time.time())
            for health in runner.health:
                await self._announce_if_dead(health, now)

    async def _store_health(self, sources: Sequence[SourceHealth], now: float) -> None:
        """At once if a state has changed, and else often enough to show that they are being polled."""
        reports = {health.name: _report_on(health, self._name, now) for health in sources}
        if any(
            not (old := self._reports.get(name))
            or (old.state, old.error, old.boards) != (new.state, new.error, new.boards)
            or abs(now - old.reported_at) > REPORTED_SECONDS / 3
            for name, new in reports.items()
        ):
            await self._store.write(source_changes(reports))
            self._reports = reports

    async def _mark_current(self, boards: dict[str, float]) -> None:
        changed = defaultdict(list)
        for board, until in boards.items():
            # That a board is stale is written at every report, in case the store was emptied.
            if not until or until != self._current_until.get(board):
                changed[until].append(board)
        for until, some in changed.items():
            await mark_current(self._store, some, until)
            self._current_until |= dict.fromkeys(some, until)

    async def _announce_if_dead(self, health: SourceHealth, now: float) -> None:
        since = health.last_success_at or self._started_at
        is_dead = now > health.stale_at and now - since > DEAD_AFTER_SECONDS
        if is_dead and self._announced.get(health.name) != since:
            notice = OutboxEntry(
                wording.dead_source(health.name, since, (now - since) / 60, health.error), now
            )
            for outbox in self._outboxes:
                await self._store.write(outbox.adding(notice))
            self._announced[health.name] = since

    def _measure(self, health: SourceHealth) -> None:
        name = health.name[: metrics.MAX_LABEL_LENGTH]
        metrics.source_fresh.labels(name).set(health.last_success_at or self._started_at)
        if health.newest_post_at:
            metrics.source_newest_post.labels(name).set(health.newest_post_at)
        for counter, total in (
            (metrics.source_posts, health.posts),
            (metrics.source_failures, health.errors + health.throttles),
            (metrics.source_throttles, health.throttles),
            (metrics.source_gaps, health.gaps),
        ):
            counter.labels(name).inc(total - self._counted[counter, health.name])
            self._counted[counter, health.name] = total


def _report_on(health: SourceHealth, poller: str, now: float) -> SourceReport:
    is_failing = health.error or (not health.catching_up and now > health.stale_at)
    return SourceReport(
        poller=poller,
        reported_at=now,
        state="failing" if is_failing else "catching_up" if health.catching_up else "current",
        boards=sorted(health.boards),
        answered_at=health.last_success_at,
        error=health.error,
    )

"""Notes which of this worker's boards are behind, and tells of a busy one that has fallen silent."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf

from msgspec.structs import replace

from agents import metrics, wall_clock
from agents.burst import BurstProcessor
from agents.notifier.freshness import MAX_DELAY
from agents.notifier.outbox import Outbox, OutboxEntry
from agents.notifier.settings import NotifySettings
from agents.pipeline import Pipeline
from agents.service import Service
from detection.activity.silence import KNOWN_WEEKS, SHORTEST, WEEK, silent_from
from detection.incidents.mutes import matches
from detection.records import HOUR
from state.activity import post_times
from state.boards import BoardListing, board_table
from state.health import (
    REPORTED_SECONDS,
    UNWATCHED,
    BoardHealth,
    SourceReport,
    board_changes,
    read_board_health,
    read_source_reports,
    read_unwatched,
)
from state.mutes import read_mutes
from state.store import StoreUnavailable, Writes
from streams.sinks import wording

log = logging.getLogger(__name__)

ROUND_SECONDS = 2.0
# A partition that has not been caught up for this long has a backlog.
BACKLOG_SECONDS = 10.0
# Posts show in the store only after a checkpoint, so a silence is looked at twice, this far apart.
CONFIRM_SECONDS = 20.0
# A slow board may have become a busy one.
LOOK_AGAIN_SECONDS = 6 * HOUR
MAX_LOOKS_A_ROUND = 20


class BoardWatch(Service):
    """It reads a board's posts only once they could be overdue."""

    def __init__(self, pipeline: Pipeline, notify: NotifySettings) -> None:
        super().__init__()
        self._pipeline = pipeline
        self._store = pipeline.store
        self._notify = notify
        self._look_at: dict[str, float] = {}
        # The last post of each board that was overdue at the last look.
        self._overdue: dict[str, float] = {}
        self._unwatched: dict[str, float] = {}
        self._looks_left = 0

    @Service.timer(ROUND_SECONDS)
    async def _look_at_boards(self) -> None:
        if (present := wall_clock.present(time.time())).is_certain:
            with suppress(StoreUnavailable):
                await self.look(present.latest)

    async def look(self, now: float) -> None:
        stored, sources = await read_board_health(self._store), dict[str, list[SourceReport]]()
        for report in (await read_source_reports(self._store)).values():
            for board in report.boards:
                sources.setdefault(board, []).append(report)
        unwatched = await read_unwatched(self._store)
        self._unwatched = {board: since for board, since in unwatched.items() if board not in sources}
        if polled_again := unwatched.keys() & sources.keys():
            await self._store.write({UNWATCHED: dict.fromkeys(polled_again)})
        ours = {
            board: (entry, burst.caught_up_at < time.monotonic() - BACKLOG_SECONDS)
            for burst in self._pipeline.processors(BurstProcessor)
            for board, entry in burst.listed.items()
        }
        self._look_at = {board: self._look_at.get(board, 0.0) for board in ours}
        self._looks_left, current, changed = MAX_LOOKS_A_ROUND, BoardHealth(), {}
        for board, (entry, has_backlog) in ours.items():
            old = stored.get(board, current)
            if has_backlog:
                self._look_at[board] = now
                new = old if old.state == "silent" else replace(old, state="backlog")
            else:
                new = await self._health(board, entry, old, sources.get(board, ()), now)
            if new != old:
                changed[board] = new
        if changed:
            await self._store.write(board_changes(changed) | await self._silence_notices(changed, now))
        metrics.show_silences(
            _silent({board: its for board, its in (stored | changed).items() if board in ours})
        )

    async def _health(
        self, board: str, entry: BoardListing, old: BoardHealth, sources: Sequence[SourceReport], now: float
    ) -> BoardHealth:
        current = replace(old, state="current", last_post_at=None) if old.late_until > now else BoardHealth()
        # How late its posts may be: none from before its sources last answered can be missing.
        delay = now - min((its.answered_at or 0.0 for its in sources), default=now - entry.behind)
        delay += current.late_seconds
        may_be_behind = not sources and delay > SHORTEST
        unchanged = old if old.state == "silent" or (old.state == "behind" and may_be_behind) else current
        if any(its.state != "current" or its.reported_at < now - REPORTED_SECONDS for its in sources):
            return unchanged
        if not sources and entry.behind > MAX_DELAY:
            self._look_at[board] = now
            return current if board in self._unwatched else replace(current, state="behind")
        if now < self._look_at[board] or not self._looks_left:
            return unchanged
        self._looks_left -= 1
        self._look_at[board] = now + CONFIRM_SECONDS
        if old.state == "silent":
            return await self._after_silence(board, old, now)
        last, silent_at = await self._silent_at(board, now)
        was_overdue = self._overdue.pop(board, None) == last
        if now < silent_at:
            self._look_at[board] = min(silent_at, now + LOOK_AGAIN_SECONDS)
            return current
        self._overdue[board] = last
        if was_overdue and now - delay >= silent_at:
            return replace(current, state="silent", last_post_at=last)
        return replace(current, state="behind") if was_overdue and may_be_behind else unchanged

    async def _silent_at(self, board: str, now: float) -> tuple[float, float]:
        """The time of its last post, and the earliest time at which it could count as silent."""
        table = board_table(board, "activity")
        if not len(times := await post_times(self._store, table, days=1)):
            return 0.0, now + CONFIRM_SECONDS
        last = float(times[-1])
        if board in self._unwatched:
            if self._unwatched[board] > last:
                return last, inf
            # Another producer has taken its source's place.
            await self._store.write({UNWATCHED: {board: None}})
        if last + SHORTEST > now:
            return last, last + SHORTEST
        # SQLite's reads block, so let the agents run between them.
        await asyncio.sleep(0)
        times = await post_times(self._store, table, days=7 * KNOWN_WEEKS + 2)
        return last, silent_from(times) if len(times) else inf

    async def _after_silence(self, board: str, old: BoardHealth, now: float) -> BoardHealth:
        table, last = board_table(board, "activity"), old.last_post_at or 0.0
        if self._unwatched.get(board, 0.0) > last:
            return BoardHealth()
        if (await post_times(self._store, table, days=1)).max(initial=0) <= last:
            return old
        times = await post_times(self._store, table, days=7 * KNOWN_WEEKS)
        log.info("%r has posts again", board)
        # A producer that sends its posts once a day must not set this off once a day.
        if times[times > last].min(initial=int(now)) < now - SHORTEST:
            return BoardHealth(late_seconds=min(now - last, MAX_DELAY), late_until=now + KNOWN_WEEKS * WEEK)
        return replace(old, state="current", last_post_at=None)

    async def _silence_notices(self, changed: dict[str, BoardHealth], now: float) -> Writes:
        if not (silent := _silent(changed)):
            return {}
        mutes = [*self._notify.mutes, *await read_mutes(self._store, now)]
        muted = [mute.board for mute in mutes if not (mute.term or mute.topic_ids)]
        notices = []
        for board, last in silent.items():
            log.warning(
                "%r has had no post for %.0f hours, far beyond its usual gaps", board, (now - last) / HOUR
            )
            if not matches(board, *muted):
                notices.append(OutboxEntry(wording.silent_board(board, last, now), now))
        adding = [Outbox(self._store, destination).adding(*notices) for destination in self._notify.to]
        return {table: fields for changes in adding for table, fields in changes.items()}


def _silent(boards: dict[str, BoardHealth]) -> dict[str, float]:
    """Each with the time of its last post."""
    return {board: its.last_post_at or 0.0 for board, its in boards.items() if its.state == "silent"}

"""Summaries from the live state, or from files by way of a state that is made for them."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing
from datetime import date
from math import inf
from typing import TypeVar

from msgspec.structs import replace

from burstwatch import terminal
from burstwatch.analysis.tally import Tally
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from detection.calendar import day_number
from detection.errors import BurstwatchError
from detection.messages import utc
from detection.records import DAY, Forget, Post, Record
from detection.settings import BoardSettings
from detection.summary.model import BoardSummary
from detection.summary.period import LOOK_BACK_DAYS
from state.activity import post_times
from state.boards import board_names, board_table
from state.sqlite import SqliteStore
from state.store import Store
from state.summaries import summarise
from streams.files import ReadOptions, read_batches

# No topic lives longer, so later posts cannot change what became of those of the period.
HINDSIGHT_DAYS = 48
MAX_RETENTION_DAYS = 3660

AnySettings = TypeVar("AnySettings", bound=BoardSettings)


def from_store(settings: Settings, days: int, until: date | None, board: str | None) -> list[BoardSummary]:
    async def read() -> list[BoardSummary]:
        async with open_store(settings) as store:
            found = await summarise(store, settings.of, time.time(), days, until, [board] if board else None)
            if not found:
                raise BurstwatchError(f"{store.name} holds no board yet")
            return found

    return asyncio.run(read())


def from_files(
    files: Sequence[str],
    options: ReadOptions,
    settings: Settings,
    days: int,
    until: date | None,
    board: str | None,
) -> list[BoardSummary]:
    """With no `until`, the period ends with the last post."""
    from burstwatch.runtime.running import play
    from streams.topics import DEAD_LETTERS

    settings = _retaining(settings, LOOK_BACK_DAYS + days + (HINDSIGHT_DAYS if until else 0) + 2)
    tally, store, selection = Tally(), SqliteStore(), _Selection(board, until)
    with terminal.progress_bar("Replaying") as on_progress:
        records = selection.records(tally.records(read_batches(files, options, on_progress)))
        play(records, settings, {DEAD_LETTERS: tally.rejected}, store)
    tally.close()
    last_read = selection.last_post().created_at

    async def read() -> list[BoardSummary]:
        async with aclosing(store):
            if until:
                return await summarise(store, settings.of, time.time(), days, until)
            # An export seldom ends at midnight, and its last day would seem quiet against whole ones.
            end = await _last_counted(store) or last_read
            if last_read > end + DAY:
                terminal.note(f"Left out a date that is far ahead of the rest: {utc(last_read):%Y-%m-%d}.")
            return await summarise(store, settings.of, end, days - 1)

    return asyncio.run(read())


async def _last_counted(store: Store) -> int:
    """The time of the last post whose date the detector believed, or 0."""
    tables = [board_table(board, "activity") for board in await board_names(store)]
    return max([int((await post_times(store, table, days=1)).max(initial=0)) for table in tables], default=0)


class _Selection:
    """Leaves out other boards, and posts too late to matter."""

    def __init__(self, board: str | None, until: date | None) -> None:
        self._board = board
        self._end = (day_number(until) + HINDSIGHT_DAYS) * DAY if until else inf
        self._boards: set[str] = set()
        self._last: Post | None = None

    def records(self, batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
        for records in batches:
            self._boards.update(record.board for record in records)
            own = [
                record for record in records if self._board in (None, record.board) and self._is_due(record)
            ]
            posts = [record for record in (*own, self._last) if type(record) is Post]
            self._last = max(posts, key=lambda post: post.created_at, default=None)
            yield own

    def last_post(self) -> Post:
        if self._last:
            return self._last
        if self._board and self._board not in self._boards:
            others = ", ".join(map(repr, sorted(self._boards)[:20]))
            raise BurstwatchError(f"no post is on the board {self._board!r}; there are: {others}")
        raise BurstwatchError(
            "the first post is later than --until" if self._boards else "there are no posts"
        )

    def _is_due(self, record: Record) -> bool:
        if isinstance(record, Forget):
            return True
        return (record.created_at if isinstance(record, Post) else record.at) < self._end


def _retaining(settings: Settings, days: int) -> Settings:
    """Keeps enough for the period, the weeks before it and its closed topics to outlast the replay."""

    def raised(own: AnySettings) -> AnySettings:
        retention_days = max(own.retention_days, min(days, MAX_RETENTION_DAYS))
        return replace(own, retention_days=retention_days, history_days=max(own.history_days, 1))

    return replace(raised(settings), boards={name: raised(own) for name, own in settings.boards.items()})

"""The health of sources and boards, which tells a silent board from one whose posts are not getting through.

It depends on the wall clock, so it stays out of events, which must be the same in any run.
"""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec import Struct, msgpack

from state.boards import FRESHNESS
from state.store import Store, Writes

SOURCE_HEALTH = "health:sources"
BOARD_HEALTH = "health:boards"
# When each board's last source was removed.
UNWATCHED = "health:unwatched"
# A source that has not been reported on for this long is not being polled.
REPORTED_SECONDS = 30.0
# The name of the poller that has a state file to itself.
ONLY_POLLER = "watch"


class SourceReport(Struct, kw_only=True):
    # The process that polls it, by a name that outlasts a restart.
    poller: str
    reported_at: float
    state: Literal["current", "catching_up", "failing"]
    boards: list[str]
    answered_at: float | None
    error: str | None


class BoardHealth(Struct, kw_only=True):
    """`behind`: its posts come late, or are history. `backlog`: its worker has records to read."""

    state: Literal["current", "backlog", "behind", "silent"] = "current"
    last_post_at: float | None = None
    # How long its last silence lasted, if that proved to be late posts. It is allowed for until `late_until`.
    late_seconds: float = 0.0
    late_until: float = 0.0


async def read_source_reports(store: Store) -> dict[str, SourceReport]:
    stored = await store.read(SOURCE_HEALTH)
    return {name: msgpack.decode(report, type=SourceReport) for name, report in stored.items()}


def source_changes(reports: Mapping[str, SourceReport]) -> Writes:
    return {SOURCE_HEALTH: {name: msgpack.encode(report) for name, report in reports.items()}}


async def read_board_health(store: Store) -> dict[str, BoardHealth]:
    """Without the boards of which there is nothing to say."""
    stored = await store.read(BOARD_HEALTH)
    return {board: msgpack.decode(health, type=BoardHealth) for board, health in stored.items()}


def board_changes(boards: Mapping[str, BoardHealth]) -> Writes:
    encoded = {board: msgpack.encode(its) if its != BoardHealth() else None for board, its in boards.items()}
    return {BOARD_HEALTH: encoded}


async def read_unwatched(store: Store) -> dict[str, float]:
    return {board: msgpack.decode(at, type=float) for board, at in (await store.read(UNWATCHED)).items()}


async def take_over(store: Store, poller: str, sources: Mapping[str, Collection[str]], now: float) -> None:
    """A poller starts with these sources and their boards. What it used to poll besides has been removed.

    It is known by its name, or by a source that it had. The boards that this leaves with no source get ticks.
    """
    reports = await read_source_reports(store)
    earlier = {poller} | {report.poller for name, report in reports.items() if name in sources}
    removed = {name for name, report in reports.items() if report.poller in earlier} - sources.keys()
    kept = [*sources.values(), *(report.boards for name, report in reports.items() if name not in removed)]
    left = {board for name in removed for board in reports[name].boards}
    if poller == ONLY_POLLER:
        left.update(await store.fields(FRESHNESS))
    if (left := left.difference(*kept)) or removed:
        await store.write(
            {
                SOURCE_HEALTH: dict.fromkeys(removed),
                FRESHNESS: dict.fromkeys(left),
                UNWATCHED: dict.fromkeys(left, msgpack.encode(now)),
            }
        )

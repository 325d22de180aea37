"""Notes when a board has caught up, so that the notifier can tell posts that arrive late from history.

A board has caught up when no backlog waits, its clock has stopped racing, it is not too far behind, and its
source, if it has one, is up to date. This depends on the wall clock, so it goes to the store and into no
message. Whoever sends history clears it, so a board is looked up again after it has had records.
"""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from agents.notifier.freshness import MAX_DELAY
from agents.wall_clock import Present
from detection.board import Board
from state.boards import BoardListing, stale_boards
from state.live_from import LIVE_FROM, clear_live_from, lower_live_from, read_live_from, write_live_from
from state.store import Store

# History makes a board's clock race. It has stopped once it moves under RACING_SECONDS in SETTLE_SECONDS.
RACING_SECONDS = 600.0
SETTLE_SECONDS = 1.5


@dataclass(slots=True)
class ClockMovement:
    """How a board's clock has moved. `now` is monotonic."""

    clock: float
    raced_to: float
    raced_at: float
    went_back: bool = False
    # One slow batch is no pause, so a poll must have come between two looks.
    looks: int = 0

    def move(self, clock: float, now: float) -> None:
        self.went_back |= clock < self.clock
        self.clock = clock
        if abs(clock - self.raced_to) > RACING_SECONDS:
            self.raced_to, self.raced_at, self.looks = clock, now, 0

    def has_settled(self, now: float) -> bool:
        return self.looks > 1 and now - self.raced_at >= SETTLE_SECONDS


class CatchingUp:
    """For the boards of one partition, which `is_ours` tells."""

    def __init__(self, store: Store, is_ours: Callable[[str], bool]) -> None:
        self._store = store
        self._is_ours = is_ours
        self._movements: dict[str, ClockMovement] = {}
        self._unchecked: set[str] = set()
        self._erased: set[str] = set()
        self._has_begun = False

    def note(self, name: str, board: Board | None) -> None:
        """After a board's records. It is None if they erased it."""
        if board is None:
            self._movements.pop(name, None)
            self._unchecked.discard(name)
            self._erased.add(name)
        else:
            self._follow(name, board.clock)

    async def record(self, listed: Mapping[str, BoardListing], present: Present) -> None:
        """Call it only while no backlog waits. It does not call the store while no records come."""
        if not self._has_begun:
            await self._begin(listed)
        await clear_live_from(self._store, self._erased)
        self._erased.clear()
        movements, now = {name: self._movements[name] for name in self._unchecked}, time.monotonic()
        for movement in movements.values():
            movement.looks += 1
        settled = {name for name, movement in movements.items() if movement.has_settled(now)}
        went_back = {name for name, movement in movements.items() if movement.went_back}
        stored = await read_live_from(self._store, settled | went_back)
        too_late = {name for name in settled | went_back if listed[name].behind > MAX_DELAY}
        ahead = {name for name, live_from in stored.items() if live_from > movements[name].clock}
        await clear_live_from(self._store, ahead & too_late)
        for name in ahead - too_late:
            await lower_live_from(self._store, name, stored[name], movements[name].clock)
        ready = settled - stored.keys() - too_late
        stale = await stale_boards(self._store, ready, present.latest)
        await write_live_from(self._store, {name: movements[name].clock for name in ready - stale})
        for name in went_back:
            movements[name].went_back = False
        # A jump of the wall clock may be all that makes a board look too late.
        self._unchecked -= settled - stale - (set() if present.is_certain else too_late)

    async def _begin(self, listed: Mapping[str, BoardListing]) -> None:
        """The last owner may have stopped before it could record a change, or was an older release."""
        stored = await self._store.fields(LIVE_FROM)
        self._erased.update(name for name in stored if name not in listed and self._is_ours(name))
        for name, entry in listed.items():
            self._follow(name, entry.clock)
        self._has_begun = True

    def _follow(self, name: str, clock: float) -> None:
        if movement := self._movements.get(name):
            movement.move(clock, time.monotonic())
        else:
            self._movements[name] = ClockMovement(clock, clock, time.monotonic())
        self._unchecked.add(name)

"""Whether the wall clock can be trusted now.

A wall clock that jumps may be wrong for a moment, or right at last, as when a laptop wakes. Only waiting
tells which. Until it jumps back or has kept its new time for a while, there are two candidates for the
present: what it says, and what it would have said by the monotonic clock.
"""

import logging
import time
from typing import NamedTuple

log = logging.getLogger(__name__)

JUMP_SECONDS = 60.0
DOUBT_SECONDS = 600.0


class Present(NamedTuple):
    """The two candidates, which are the same while the wall clock is trusted."""

    earliest: float
    latest: float

    @property
    def is_certain(self) -> bool:
        return self.earliest == self.latest

    def seen_from(self, happened_at: float) -> float:
        """The earliest candidate, unless something that has happened shows that it is past."""
        return self.latest if happened_at > self.earliest + JUMP_SECONDS else self.earliest


class Jumps:
    """An offset is the wall clock less the monotonic clock."""

    def __init__(self, offset: float) -> None:
        self._trusted_offset = self._last_offset = offset
        self._jumped_at = 0.0

    def in_doubt(self, offset: float, monotonic: float) -> float:
        """The seconds by which the wall clock may be ahead, or behind if negative. 0 if it is trusted."""
        has_jumped = abs(offset - self._last_offset) > JUMP_SECONDS
        self._last_offset = offset
        self._jumped_at = monotonic if has_jumped else self._jumped_at
        lead = offset - self._trusted_offset
        if abs(lead) <= JUMP_SECONDS or monotonic - self._jumped_at >= DOUBT_SECONDS:
            self._trusted_offset = offset
            return 0.0
        if has_jumped:
            log.warning(
                "the wall clock jumped by %+.0f s; ticks wait until it returns, or for %.0f minutes",
                lead,
                DOUBT_SECONDS / 60,
            )
        return lead


_jumps = Jumps(time.time() - time.monotonic())


def present(now: float) -> Present:
    """`now` is a reading of the wall clock that was taken just before."""
    monotonic = time.monotonic()
    steady = now - _jumps.in_doubt(time.time() - monotonic, monotonic)
    return Present(min(now, steady), max(now, steady))

"""Sites limit requests by address, so all the sources on a host take turns."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count

# A request that takes longer no longer holds up the others.
LONGEST_TURN_SECONDS = 5.0
# A site that asks for a longer wait is down for a while, which says nothing of its usual rate limit.
LONGEST_USUAL_WAIT_SECONDS = 300.0


class Pace:
    """Lets one request at a time go to a host. The source that has waited longest for a reply goes first."""

    def __init__(self) -> None:
        self.sources = 0
        self._last_wait_seconds = 0.0
        self._held_until = self._busy_until = 0.0
        # When the next request would be due, had each so far kept its gap (as in a leaky bucket).
        self._next_due = 0.0
        self._waiting: list[tuple[float, int]] = []
        self._numbers = count()
        self._changed = asyncio.Event()

    @property
    def requested_wait_seconds(self) -> float:
        """The last wait that the host asked for, unless it has since done without one for a long time."""
        has_lapsed = time.monotonic() > self._held_until + LONGEST_USUAL_WAIT_SECONDS
        return 0.0 if has_lapsed else self._last_wait_seconds

    def hold(self, seconds: float) -> None:
        self._held_until = max(self._held_until, time.monotonic() + seconds)
        self._last_wait_seconds = min(seconds, LONGEST_USUAL_WAIT_SECONDS)

    @asynccontextmanager
    async def turn(self, answered_at: float, gap_seconds: float, burst: int) -> AsyncIterator[None]:
        """Requests are `gap_seconds` apart on average. After a rest, `burst` more may go without a gap."""
        self._waiting.append(ticket := (answered_at, next(self._numbers)))
        try:
            while (delay := self._delay(burst * gap_seconds)) > 0 or ticket != min(self._waiting):
                with suppress(TimeoutError):
                    async with asyncio.timeout(delay if delay > 0 else None):
                        await self._changed.wait()
        finally:
            self._waiting.remove(ticket)
            self._wake()
        now = time.monotonic()
        self._next_due = max(self._next_due, now) + gap_seconds
        self._busy_until = mine = now + LONGEST_TURN_SECONDS
        try:
            yield
        finally:
            if self._busy_until == mine:
                self._busy_until = 0.0
                self._wake()

    def _delay(self, credit_seconds: float) -> float:
        return max(self._held_until, self._busy_until, self._next_due - credit_seconds) - time.monotonic()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

"""How a source is doing, so that a dead source never looks like a quiet board."""

from msgspec import Struct

# A source is stale after this many intervals without a successful poll.
STALE_AFTER_INTERVALS = 3
MIN_STALE_SECONDS = 5.0


class SourceHealth(Struct, kw_only=True):
    """Times are Unix seconds. Counts are since the process started. Nothing here is secret."""

    name: str
    # Longer than the setting if the host allows no more.
    interval_seconds: float
    kind: str | None = None
    boards: set[str] = set()
    last_success_at: float | None = None
    newest_post_at: float | None = None
    # It is loading history or a backlog, so newer posts are still to come.
    catching_up: bool = True
    # Why the last poll failed, if it did.
    error: str | None = None
    # What the source lacks, and other things that fail no poll.
    warnings: list[str] = []
    # The site said that it is gone for good, so it is no longer polled.
    stopped: bool = False
    posts: int = 0
    # Items that were broken or over a limit.
    skipped: int = 0
    errors: int = 0
    throttles: int = 0
    # Times that posts may have been missed.
    gaps: int = 0

    @property
    def stale_at(self) -> float:
        if self.stopped or self.last_success_at is None:
            return 0.0
        return self.last_success_at + max(STALE_AFTER_INTERVALS * self.interval_seconds, MIN_STALE_SECONDS)

    @property
    def current_until(self) -> float:
        """Up to this time, silence from the source means that its boards are quiet, and they may tick."""
        return 0.0 if self.catching_up or self.error else self.stale_at

"""What `check` finds out about live sources."""

from collections.abc import Sequence

from burstwatch import terminal
from detection.errors import BurstwatchError
from streams.sources.health import SourceHealth
from streams.sources.pacing import Pace
from streams.sources.runner import check_source, refuse_repeats
from streams.sources.settings import SourceSettings


class SourceChecks:
    """They take turns on a host, as the sources will."""

    def __init__(self, sources: Sequence[SourceSettings], warnings: list[str], boards: set[str]) -> None:
        """The checks add to `warnings`, and to `boards` those that the sources fill."""
        refuse_repeats(sources)
        self._boards = boards
        self._warnings = warnings
        self._paces: dict[str, Pace] = {}
        if (slow := sum(source.is_anonymous_reddit for source in sources)) > 1:
            terminal.note(f"Reddit answers one request a minute, so its {slow} feeds take a while.")

    async def check(self, source: SourceSettings) -> str:
        """Returns what it found, or raises BurstwatchError."""
        health = await check_source(source, self._paces)
        self._boards |= health.boards
        if health.error:
            raise BurstwatchError(f"{health.name}: {health.error}")
        self._warnings += (f"{health.name}: {warning}" for warning in _warnings(source, health))
        boards = ", ".join(sorted(health.boards)) or "one for each category"
        return f"{health.name} answers as {health.kind}; boards: {boards}"


def _warnings(source: SourceSettings, health: SourceHealth) -> list[str]:
    warnings = list(health.warnings)
    if health.skipped:
        warnings.append(f"{health.skipped} of its latest posts cannot be read; `watch` logs why")
    if health.interval_seconds > 1.5 * source.interval_seconds:
        remedy = (
            "add the `?feed=...&user=...` of your reddit.com/prefs/feeds to the address"
            if source.is_anonymous_reddit
            else "read fewer sources from that host"
        )
        warnings.append(
            f"its host allows it a poll only every {health.interval_seconds:.0f} seconds: {remedy}"
        )
    return warnings

"""What a report says of its input. It names files without their folders, since a report is passed on."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from burstwatch.analysis.tally import Tally
from burstwatch.settings import Settings
from detection.messages import utc
from detection.settings import BoardSettings

# The other settings are shown only if they are not the defaults.
ALWAYS_SHOWN = "method", "timezone", "sensitivity"
_PATHS = "model", "detector_model"


class Skipped(Struct):
    """The records that were skipped for one reason, and the details of the first."""

    label: str
    count: int
    example: str


class Reading(Struct):
    sources: list[str]
    record_count: int
    # Each board with its number of posts, the busiest first.
    boards: list[tuple[str, int]]
    duplicates: int
    period: tuple[datetime, datetime] | None
    skipped: list[Skipped]
    settings: list[str]


def describe(files: Iterable[str], tally: Tally, settings: Settings, flags: Mapping[str, Any]) -> Reading:
    """`flags` are what else shaped the run. Those that are empty were not given."""
    shared = msgspec.to_builtins(msgspec.convert(settings, BoardSettings, from_attributes=True))
    defaults = msgspec.to_builtins(BoardSettings()) | dict.fromkeys(ALWAYS_SHOWN)
    given = {name: value for name, value in {"model": settings.model, **flags}.items() if value}
    shown = [*_differences(shared | given, defaults)]
    for board in sorted(settings.boards.keys() & tally.boards.keys()):
        shown += _differences(msgspec.to_builtins(settings.boards[board]), shared, f"{board}: ")
    return Reading(
        sources=["standard input" if name == "-" else Path(name).name or name for name in files],
        record_count=tally.read,
        boards=tally.boards.most_common(),
        duplicates=tally.duplicates,
        period=(utc(tally.first_at), utc(tally.last_at)) if tally.boards else None,
        skipped=[
            Skipped(label, count, tally.first_skipped[label].reason.partition(": ")[2])
            for label, count in tally.skipped.most_common()
        ],
        settings=shown,
    )


def _differences(values: Mapping[str, Any], usual: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _differences(value, usual.get(name, {}), f"{prefix}{name}.")
        elif value != usual.get(name):
            text = ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            yield f"{prefix}{name} = {Path(text).name if name in _PATHS else text}"

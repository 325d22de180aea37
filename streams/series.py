"""Daily series as JSON lines: written by users, or events as we export them."""

from collections.abc import Iterator, Sequence
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from detection.classifier.fitting import Example
from detection.errors import BurstwatchError
from detection.messages import EventType
from streams.codec import MAX_RECORD_BYTES
from streams.files.input_file import open_input

Line = TypeVar("Line", bound=Struct)

MAX_POWER = 1e12
Powers = list[Annotated[float, Meta(ge=0, le=MAX_POWER)]]


class DailySeries(Struct, gc=False):
    """An event's series. Its `before` is an estimate, which the agents do not type by either."""

    values: Annotated[Powers, Meta(min_length=1)]


class SeriesLine(Struct, gc=False):
    """The fields of either kind of line."""

    values: Annotated[Powers, Meta(min_length=1)] | None = None
    before: Powers | None = None
    name: str | int | None = None
    series: DailySeries | None = None
    topic_id: str | None = None
    alarm_rank: Annotated[float, Meta(ge=0, le=1)] | None = None

    def days(self) -> tuple[list[float], list[float]]:
        """The series, and the days before it."""
        return (self.series.values, []) if self.series else (self.values or [], self.before or [])

    def __post_init__(self) -> None:
        if self.values is None and self.series is None:
            raise ValueError("`values` is missing")


class _LabelledLine(SeriesLine, kw_only=True, gc=False):
    type: EventType
    group: str | int | None = None
    version: int = 0


def numbered_lines(paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Each line that is not blank, after its place: "events.jsonl line 3"."""
    for path in paths:
        with open_input(path, None) as file:
            lines = (line for block in file.line_blocks() for line in block)
            for number, line in enumerate(lines, 1):
                if line.strip():
                    yield f"{file.name} line {number}", line


def decode_line(place: str, line: bytes, shape: type[Line]) -> Line:
    """Raises BurstwatchError, with the place and the cause."""
    if len(line) > MAX_RECORD_BYTES:
        raise BurstwatchError(f"{place}: longer than {MAX_RECORD_BYTES} bytes")
    try:
        return msgspec.json.decode(line, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BurstwatchError(f"{place}: {error}") from None


def read_examples(paths: Sequence[str]) -> list[Example]:
    """One example for each series, and one for each topic: its latest event, with that event's type."""
    latest: dict[str, _LabelledLine] = {}
    for place, text in numbered_lines(paths):
        line = decode_line(place, text, _LabelledLine)
        key = line.topic_id or place
        if line.version >= latest.get(key, line).version:
            latest[key] = line
    if not latest:
        raise BurstwatchError(f"no series in {', '.join(paths)}")
    return [
        Example(
            *line.days(),
            line.type,
            key if line.group is None else str(line.group),
            bool(line.series),
            line.alarm_rank,
        )
        for key, line in latest.items()
    ]

"""The tables of a replay, and their columns."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import date, datetime
from os import PathLike
from pathlib import Path

from burstwatch.analysis.table import Table
from burstwatch.writing import writing
from detection.errors import BurstwatchError
from detection.messages import Event

_SEGMENT = {"score": float, "sum": int, "dev": float, "first_day": date, "last_day": date, "post_count": int}
COLUMNS: dict[str, dict[str, type]] = {
    "topics": {
        "rank": int,
        "topic_id": str,
        "board": str,
        "type": str,
        "probability": float,
        "headline": str,
        "terms": str,
        "started_at": datetime,
        "peak_day": date,
        "peak_power": float,
        "post_count": int,
        "thread_count": int,
        "author_count": int,
        "state": str,
        "trigger": str,
        "url": str,
    },
    "posts": {"topic_id": str, "board": str, "post_id": str},
    "terms": {"rank": int, "board": str, "term": str, **_SEGMENT, "group": int},
    "users": {"rank": int, "board": str, "author": str, **_SEGMENT, "community": int},
    "communities": {
        "community": int,
        "board": str,
        "author_count": int,
        "post_count": int,
        "first_day": date,
        "last_day": date,
        "authors": str,
    },
    "power": {"topic_id": str, "board": str, "day": date, "power": float},
    "skipped": {"source": str, "position": str, "reason": str},
}
FILES = "topics", "posts", "terms", "users", "communities"


@dataclass(frozen=True, repr=False)
class Result:
    """What `replay` found. docs/python.md describes each column."""

    topics: Table
    """One row for each topic, at its peak. Emergencies come first, then the power of the best day."""
    posts: Table
    """One row for each post of each topic."""
    terms: Table
    """Each board's bursty terms, ranked and grouped as in Chen 2009."""
    users: Table
    """Each board's core users, ranked and grouped likewise."""
    communities: Table
    """One row for each group of core users."""
    power: Table
    """Each topic's outbreak power by day."""
    skipped: Table
    """The records that could not be used, and why."""
    events: list[Event]
    """What a subscriber would have been sent, in order."""

    def to_csv(self, folder: str | PathLike[str]) -> None:
        """Writes the first five tables, as `burstwatch replay --tables` does."""
        prepare_folder(Path(folder))
        with writing(folder):
            for name in FILES:
                getattr(self, name).to_csv(Path(folder, f"{name}.csv"))

    def __repr__(self) -> str:
        sizes = (f"{field.name}: {len(getattr(self, field.name)):,}" for field in fields(self))
        return f"<Result {', '.join(sizes)}>"


def prepare_folder(folder: Path) -> None:
    """Makes it, and refuses to overwrite anything but earlier tables: an export is often called posts.csv."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            path = folder / f"{name}.csv"
            if path.exists() and not _starts_with_header(path, COLUMNS[name]):
                raise BurstwatchError(f"the tables would overwrite {path}; name another folder")


def _starts_with_header(path: Path, columns: Iterable[str]) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline(1000).strip() == ",".join(columns)

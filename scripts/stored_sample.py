#!/usr/bin/env python3
"""Writes the sample of this release's stored format, which every later release must open whole.

    .venv/bin/python scripts/stored_sample.py

Run it once for each new format, and keep the earlier samples.
"""

import asyncio
import lzma
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec

from burstwatch.demo.stories import forum
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import DAY, HOUR
from state.boards import read_counts
from state.events import live_events
from state.sqlite import SqliteStore
from state.store import FORMAT

FOLDER = Path(__file__).parent.parent / "tests" / "state" / "samples" / f"format-{FORMAT}"
BOARD = "hosting"
PRESENT = 20_000 * DAY


async def describe(store: SqliteStore) -> dict[str, object]:
    events: list[Event] = await live_events(store)
    totals = {
        kind: {
            f"{day}": int(rows["count"].sum())
            for day, rows in (await read_counts(store, BOARD, kind)).items()
        }
        for kind in ("terms", "users")
    }
    await store.aclose()
    return {"board": BOARD, "versions": {event.topic_id: event.version for event in events}, "totals": totals}


def main() -> None:
    """A small board in the middle of an outage."""
    posts = [post for post in forum(PRESENT, PRESENT + HOUR, posts_a_day=40) if post.board == BOARD]
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "state.sqlite")
        play([posts], Settings(), {}, store := SqliteStore(path))
        facts = asyncio.run(describe(store)) | {"last_post": posts[-1]}
        with closing(sqlite3.connect(path)) as database:
            database.execute("VACUUM")
        (FOLDER / "state.sqlite.xz").write_bytes(lzma.compress(path.read_bytes()))
    (FOLDER / "facts.json").write_bytes(msgspec.json.format(msgspec.json.encode(facts)) + b"\n")


if __name__ == "__main__":
    main()

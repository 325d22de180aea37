"""What earlier releases stored must open whole, in both stores. `scripts/stored_sample.py` makes a sample."""

import asyncio
import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import aclosing, closing
from pathlib import Path

import pytest
import redis
from msgspec.structs import replace

from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.models import load_reader, save_reader
from detection.records import DAY, Post, Tick
from state.boards import board_names, read_counts
from state.events import label_histories, live_events
from state.redis import RedisStore
from state.sqlite import SqliteStore
from state.store import FORMAT
from streams.topics import EVENTS
from tests.boards import BOARD, NOW, usual
from tests.incidents import OUTAGE

SAMPLES = Path(__file__).with_name("samples")


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    return SAMPLES / f"format-{request.param}"


@pytest.fixture(params=["sqlite", "redis"])
def open_sample(request, sample, tmp_path, prefix):
    """Redis gets the same values by its own client, under the keys that docs/storage.md names."""
    path = tmp_path / "state.sqlite"
    path.write_bytes(lzma.decompress((sample / "state.sqlite.xz").read_bytes()))
    if request.param == "sqlite":
        return lambda: SqliteStore(path)
    url = request.getfixturevalue("redis_url")
    with closing(sqlite3.connect(path)) as database, redis.Redis.from_url(url) as client:
        for table, field, value in database.execute("SELECT name, field, value FROM state"):
            client.hset(f"{prefix}:{table}", field, value)
    return lambda: RedisStore(url, prefix)


def test_a_stored_sample_opens_whole_and_goes_on(sample, open_sample):
    facts = json.loads((sample / "facts.json").read_text())
    board, last_post, versions = facts["board"], Post(**facts["last_post"]), facts["versions"]

    async def look():
        async with aclosing(open_sample()) as store:
            await store.check()
            assert await board_names(store) == [board]
            assert (await label_histories(store)).keys() == {
                event.topic_id for event in await live_events(store)
            }
            return {
                kind: {
                    f"{day}": rows["count"].sum()
                    for day, rows in (await read_counts(store, board, kind)).items()
                }
                for kind in facts["totals"]
            }

    assert asyncio.run(look()) == facts["totals"]

    events = []
    resent = replace(last_post, text="a known id is not counted again")
    play(
        [[resent, Tick(board, last_post.created_at + DAY)]],
        Settings(),
        {EVENTS: events.extend},
        open_sample(),
    )

    firsts = {event.topic_id: event.version for event in reversed(events)}
    assert firsts == {topic_id: version + 1 for topic_id, version in versions.items()} != {}
    assert asyncio.run(look()) == facts["totals"]


def test_a_store_opens_after_a_new_field_in_the_derived_state_and_a_changed_model(tmp_path):
    """On a changed copy of the detector. It runs uncompiled, so the board is small."""
    outage = [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in OUTAGE]
    board, at, events = BOARD, outage[-1].created_at, []
    store = SqliteStore(tmp_path / "state.sqlite")
    play([[*usual(NOW - 6 * DAY, NOW, 8), *outage]], Settings(), {EVENTS: events.extend}, store)
    versions = {event.topic_id: event.version for event in events}
    assert versions
    shutil.copytree("detection", tmp_path / "detection", ignore=shutil.ignore_patterns("__pycache__"))
    layout = tmp_path / "detection" / "kernel" / "memory.py"
    assert '    born_at="f8",' in layout.read_text()
    layout.write_text(layout.read_text().replace('    born_at="f8",', '    new="f8",\n    born_at="f8",'))
    reader = load_reader(None)
    save_reader(reader._replace(biases=reader.biases + 0.1), tmp_path / "detection" / "fitted")

    script = f"""
from pathlib import Path
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.kernel.memory import STATE
from detection.models import load_reader, save_reader
from detection.records import Tick
from state.sqlite import SqliteStore
from streams.topics import EVENTS
assert "new" in STATE.names
show = lambda events: print(*[f"{{event.topic_id}}:{{event.version}}" for event in events])
play([[Tick({board!r}, {at + DAY})]], Settings(), {{EVENTS: show}}, SqliteStore(Path("state.sqlite")))
"""
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert {f"{key}:{last + 1}" for key, last in versions.items()} <= set(done.stdout.split())

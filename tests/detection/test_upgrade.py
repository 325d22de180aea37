"""The board in the sample of format 1 is in the middle of an outage."""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from detection.tables import used
from state.store import HEADER
from tests.boards import alerts, detector, threads

SAMPLE = Path("tests/state/samples/format-1/state.sqlite.xz")
MORE = (
    "Login still down | 502 bad gateway for me too since an hour.",
    "Cannot sign in to the console | The login page gives a gateway error today.",
    "Console unreachable | Same here, login fails with 502.",
    "Outage again? | Login is down for our whole team right now.",
)


@pytest.fixture
def upgraded(tmp_path):
    (path := tmp_path / "state.sqlite").write_bytes(lzma.decompress(SAMPLE.read_bytes()))
    with closing(sqlite3.connect(path)) as database:
        [(value,)] = database.execute("SELECT value FROM state WHERE name = 'board:hosting:working'")
    opened = detector()
    opened.restore("hosting", value[HEADER.size :])
    return opened


def test_the_outage_goes_on_under_its_id_and_pages_nobody_again(upgraded):
    board = upgraded.boards["hosting"]
    [outage] = [topic for topic in board.tracker.register.open.values() if topic.is_troubled]
    version, size = outage.version, outage.size
    assert any(outage.threads.values())
    posts = [replace(post, board="hosting") for post in threads(*MORE, start=board.clock + 60)]
    [told] = alerts(upgraded.process(posts).topics)
    assert (told.topic_id, told.version) == (outage.id, version + 1)
    assert outage.size > size


def test_the_logged_posts_are_read_anew_and_the_board_is_then_stored_as_any_other(upgraded):
    memory = upgraded.boards["hosting"].ledger.memory
    assert memory.meanings.size[0] == memory.posts.size[0] > 0
    assert used(memory.posts)["alarm"].max() > 0.5
    assert memory.past.size[0] > 0
    working, again = upgraded.boards["hosting"].working(), detector()
    again.restore("hosting", working)
    assert again.boards["hosting"].working() == working

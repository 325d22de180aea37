"""The board in the sample of format 1 is in the middle of an outage."""

import lzma
from pathlib import Path

import pytest
from msgspec.structs import replace

from detection.jit.tables import used
from detection.records import Tick
from state.sqlite import SqliteStore
from tests.boards import alerts, threads
from tests.stored import Stored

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
    stored = Stored(SqliteStore(path), ["hosting"])
    stored.process([Tick("hosting", 0)])
    return stored


@pytest.mark.parametrize("settings", [{}, {"timezone": "Asia/Tokyo"}, {"stop_words": ("cluster",)}])
def test_the_outage_goes_on_under_its_id_and_pages_nobody_again(upgraded, settings):
    board = upgraded.detector.boards["hosting"]
    [outage] = [topic for topic in board.tracker.registry.open.values() if topic.is_troubled]
    assert outage.posts["opens"].any()
    posts = [replace(post, board="hosting") for post in threads(*MORE, start=board.clock + 60)]
    [told] = alerts(upgraded.restart(**settings).process(posts).topics)
    assert (told.topic_id, told.version) == (outage.id, outage.version + 1)


def test_the_logged_posts_are_read_anew_and_the_old_dump_goes(upgraded):
    memory = upgraded.detector.boards["hosting"].ledger.memory
    assert memory.meanings.size[0] == memory.posts.size[0] > 0
    assert used(memory.posts)["alarm"].max() > 0.5
    assert memory.past.size[0] > 0
    assert upgraded.table("hosting", "posts")
    assert not upgraded.table("hosting", "working")


def test_a_rebuild_keeps_the_counts_of_days_whose_posts_it_lacks(upgraded):
    counts = upgraded.counts("hosting")
    upgraded.restart(stop_words=("cluster",)).process([Tick("hosting", 0)])
    assert upgraded.counts("hosting") == counts

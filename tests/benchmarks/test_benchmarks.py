"""That the benchmark measures what it says. Nothing here is timed."""

from itertools import islice

import pytest

from benchmarks.figures import Figure
from benchmarks.formats import FORMATS
from benchmarks.inputs import SHAPES, forum, repeated, written
from detection.detector import Detector
from detection.settings import BoardSettings
from streams.files import ReadOptions, read_batches


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_holds_the_same_posts(name, tmp_path):
    posts = list(islice(forum(2, 100), 60))
    suffix, write = FORMATS[name]
    content, path = write(posts), tmp_path / f"sample{suffix}"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    read = [post for batch in read_batches([str(path)], ReadOptions()) for post in batch.records]
    assert [post.created_at for post in read] == [post.created_at for post in posts]


@pytest.mark.parametrize("name", SHAPES)
def test_generated_boards_give_the_detector_topics_to_follow(name):
    output = Detector(lambda _: BoardSettings()).process(list(islice(SHAPES[name](), 30_000)))
    assert len({topic.topic_id for topic in output.topics}) >= 3
    assert not output.duplicates and not output.rejected


def test_a_short_file_is_repeated_on_further_boards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts = list(repeated(written("short", forum(1, 100), 50).path, at_least=150))
    assert len({(post.board, post.id) for post in posts}) == 150


def test_a_row_says_when_its_target_is_missed():
    assert str(Figure("a", 0.9, "{:.1f}×", "b", at_least=1)) == "| a | **0.9×** | ≥ 1.0×, missed | b |"
    assert str(Figure("a", 1.5, "{:.1f} s", at_most=2)) == "| a | **1.5 s** | ≤ 2.0 s |  |"
    assert Figure("a", 2.5, "{}", at_most=2).is_missed

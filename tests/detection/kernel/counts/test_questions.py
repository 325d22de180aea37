import pytest

from detection.detector import Detector
from detection.kernel.memory import ASKS
from detection.records import Post
from detection.settings import BoardSettings


@pytest.mark.parametrize(("title", "asks"), [("Is it down?", True), ("坏了？", True), ("兄弟", False)])
def test_a_title_asks_only_with_a_question_mark(title, asks):
    detector = Detector(lambda _: BoardSettings())
    detector.process([Post("1", "board", 0.0, title=title)])
    assert bool(detector.boards["board"].ledger.memory.posts.rows["flags"][0] & ASKS) == asks

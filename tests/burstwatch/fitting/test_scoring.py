"""What counts as right, wrong and early."""

from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from burstwatch.fitting import scoring
from detection.records import DAY, HOUR, Post
from tests.boards import BOARD, NOW
from tests.burstwatch.fitting.made import story, write_set

STORIES = {
    "outage": {},
    "minor": {"major": False},
    "release": {"type": "general"},
    "optional": {"type": "general", "required": False},
}
THREADS = *STORIES, "noise", "lounge"


def event(thread, after):
    evidence = [SimpleNamespace(post_id=f"{thread}{n}") for n in range(3)]
    return SimpleNamespace(board=BOARD, at=datetime.fromtimestamp(NOW + after, UTC), evidence=evidence)


@pytest.fixture
def count(tmp_path, monkeypatch):
    def count(kind, *told, **fields):
        events = dict(enumerate(event(*its) for its in told))
        trial = SimpleNamespace(take=lambda _: None, alert=events, first=events)
        monkeypatch.setattr(scoring, "Trial", lambda *_: trial)
        posts = [
            Post(f"{name}{n}", BOARD, NOW, "hello", thread_id=name) for name in THREADS for n in range(3)
        ]
        stories = [story(threads=[name], **its) for name, its in STORIES.items()]
        counts = scoring.score(
            write_set(tmp_path, "set", posts, stories, standing=["lounge"], **fields), None
        )
        assert counts[kind].pop("wanted") == {"alerts": 1, "topics": 3}[kind]
        return dict(+counts[kind])

    return count


EARLY = {"right": 1, "found": 1, "early": 1}
CASES = {
    "early": ("alerts", [("outage", HOUR)], EARLY),
    "late": ("alerts", [("outage", HOUR + 1)], {"right": 1, "found": 1}),
    "noise": ("topics", [("noise", 0)], {"wrong": 1}),
    "duplicate": ("alerts", [("outage", 0), ("outage", 2 * DAY)], EARLY | {"wrong": 1}),
    "new turn": ("alerts", [("outage", 0), ("outage", 3 * DAY)], EARLY),
    "new turn twice": ("alerts", [("outage", n * DAY) for n in (0, 3, 4)], EARLY | {"wrong": 1}),
    "standing": ("topics", [("lounge", 0)], {}),
    "calm story as a topic": ("topics", [("release", 0)], EARLY),
    "calm story as an alert": ("alerts", [("release", 0)], {"wrong": 1}),
    "minor emergency": ("alerts", [("minor", 0)], {"right": 1}),
    "optional story": ("topics", [("optional", 0)], {"right": 1}),
    "outside the period": ("topics", [("noise", -1), ("outage", 100 * DAY)], {}),
}


@pytest.mark.parametrize(("kind", "told", "wanted"), CASES.values(), ids=CASES)
def test_counts(count, kind, told, wanted):
    assert count(kind, *told) == wanted


def test_a_partial_set_knows_no_noise(count):
    assert count("alerts", ("noise", 0), ("outage", 0), partial=True) == EARLY


def test_optional_stories_add_to_precision_and_not_to_recall():
    figures = scoring.figures(Counter(wanted=4, right=3, found=2, wrong=1))
    assert [figures[name] for name in ("precision", "recall", "f1")] == pytest.approx([0.75, 0.5, 0.6])

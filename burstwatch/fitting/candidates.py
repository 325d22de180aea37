"""Runs the detector's own search over a labelled set, and keeps every candidate with its story."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from burstwatch.fitting.sets import LabelledSet, Membership
from detection.detector import Detector
from detection.kernel.judge import PASS_ALL
from detection.kernel.search.triggers import TRIGGERS
from detection.methods.candidate import Candidate
from detection.records import Post
from detection.settings import BoardSettings
from detection.topics.tracker import Tracker

_BATCH = 5000

# `place` numbers the board and thread of the candidate's first post, and `story` is as `Membership` has it.
FOUND = np.dtype([("at", "f8"), ("place", "i4"), ("story", "i4")])


class Found(NamedTuple):
    """A set's candidates in the labelled period. `rows` and `features` have an item for each trigger."""

    labelled: LabelledSet
    rows: list[NDArray[np.void]]
    features: list[NDArray[np.float32]]
    # For each story, the last time at which a report of it counts as early.
    deadlines: list[float]


def in_batches(posts: list[Post]) -> Iterator[list[Post]]:
    return (posts[start : start + _BATCH] for start in range(0, len(posts), _BATCH))


def find_candidates(labelled: LabelledSet, readers: Sequence[str]) -> list[Found]:
    """Searches the set once for each of `readers`, which are folders of models."""
    posts = labelled.read_posts()
    membership = Membership(labelled, posts)
    found = {reader: _search(labelled, posts, membership, reader) for reader in set(readers)}
    return [found[reader] for reader in readers]


def _search(labelled: LabelledSet, posts: list[Post], membership: Membership, reader: str) -> Found:
    rows: list[list[tuple[float, int, int]]] = [[] for _ in TRIGGERS]
    features: list[list[NDArray[np.float64]]] = [[] for _ in TRIGGERS]
    places: dict[tuple[str, str], int] = {}

    class Recorder:
        judge = PASS_ALL

        def __init__(self, tracker: Tracker) -> None:
            self._ledger = ledger = tracker.ledger
            self._ids = cache(lambda serial: ledger.text(serial - ledger.first_serial)[:2])

        def consider(self, candidate: Candidate) -> None:
            ledger = self._ledger
            if labelled.covers(ledger.clock):
                ids, threads = zip(
                    *map(self._ids, (candidate.posts + ledger.first_serial).tolist()), strict=True
                )
                place = places.setdefault((ledger.board, threads[0]), len(places))
                rows[candidate.trigger].append((ledger.clock, place, membership.story_of(ledger.board, ids)))
                features[candidate.trigger].append(candidate.features)

        def close_day(self) -> None:
            pass

    settings = BoardSettings(detector_model=reader)
    detector = Detector(lambda _: settings, method=Recorder)
    for batch in in_batches(posts):
        detector.process(batch)
    return Found(
        labelled,
        [np.array(its, FOUND) for its in rows],
        [
            np.array(its, np.float32).reshape(-1, len(trigger.features))
            for its, trigger in zip(features, TRIGGERS, strict=True)
        ],
        [membership.deadline(story) if times else 0.0 for story, times in enumerate(membership.times)],
    )

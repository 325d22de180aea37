"""A generated board with weeks of history, in which tests plant what they want to see found."""

from copy import deepcopy
from functools import cache
from operator import attrgetter
from types import SimpleNamespace

from msgspec.structs import replace

from burstwatch.demo.chatter import BOARDS, chatter
from detection.board import Board
from detection.detector import Detector
from detection.kernel.judge import PASS_ALL
from detection.kernel.search.triggers import TRIGGERS
from detection.records import DAY, HOUR, Post
from detection.settings import BoardSettings
from detection.storage import derived

BOARD = BOARDS[0].name
NOW = 20_000 * DAY + 14 * HOUR
MINUTE = 60.0


def detector(**settings):
    return Detector(lambda _: BoardSettings(**settings), lists_posts=True)


def by_time(posts):
    return sorted(posts, key=attrgetter("created_at"))


@cache
def usual(start, end, posts_a_day=30):
    return tuple(chatter(start, end, posts_a_day=posts_a_day, boards=BOARDS[:1]))


@cache
def _history(days, posts_a_day):
    past = detector()
    past.process(usual(NOW - days * DAY, NOW, posts_a_day))
    board = past.boards[BOARD]
    return derived.pack(board.ledger.memory), board.tracker.register


def play(planted, days=35, posts_a_day=30, **settings):
    """The output for planted posts, whose times count from NOW, amid the board's usual talk."""
    present = detector(**settings)
    if days:
        memory, topics = _history(days, posts_a_day)
        present.boards[BOARD] = Board(
            BOARD, present.settings_of(BOARD), derived.unpack(memory), deepcopy(topics)
        )
    planted = [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in planted]
    end = max(post.created_at for post in planted) + HOUR
    return present.process(by_time([*usual(NOW, end, posts_a_day), *planted]))


def threads(*titled, every=5, start=0.0, name="t"):
    """One thread for each "title | text", each by another newcomer, so many minutes apart."""
    return [
        Post(f"{name}{n}", "", start + n * every * MINUTE, text, title, f"{name}{n}", f"{name}-author{n}")
        for n, (title, _, text) in enumerate(line.partition(" | ") for line in titled)
    ]


def replies(thread, *texts, every=3, start=0.0):
    return [
        Post(f"{thread}-r{n}", "", start + n * every * MINUTE, text, "", thread, f"{thread}-replier{n}")
        for n, text in enumerate(texts, 1)
    ]


class Recorder:
    """A method that opens no topic, and keeps what the triggers propose."""

    def __init__(self, tracker):
        self.found, self._ledger = [], tracker.ledger

    judge = PASS_ALL

    def consider(self, candidate):
        features = dict(zip(TRIGGERS[candidate.trigger].features, candidate.features, strict=True))
        ids = [self._ledger.text(row).id for row in candidate.posts]
        self.found.append(
            SimpleNamespace(trigger=candidate.trigger_name, ids=ids, features=features, why=candidate.why)
        )

    def close_day(self):
        pass


def alerts(topics):
    """The first message of each topic whose cue says trouble."""
    first = {}
    for topic in topics:
        if topic.cue >= 0.5:
            first.setdefault(topic.topic_id, topic)
    return list(first.values())


def cited(topic):
    return {post.post_id for post in topic.evidence}

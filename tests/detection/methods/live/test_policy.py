"""One test for each rule. The candidates and their odds are given, so no fitted model has a say."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from detection.detector import Detector
from detection.kernel.judge import Odds
from detection.kernel.search.triggers import TRIGGERS
from detection.methods.candidate import Candidate
from detection.methods.live.method import LiveMethod
from detection.methods.live.policy import logit
from detection.records import DAY, HOUR, Post
from detection.settings import BoardSettings
from tests.boards import BOARD, NOW, Recorder, cited, replies, threads

PAGE, CALM, DOUBT, NOTHING = Odds(-9, 5), Odds(5, -9), Odds(0, logit(0.2)), Odds(-9, -9)
MAIL = ("Webmail login fails", "Mailbox login is broken", "Webmail inbox will not load")
MAIL_AGAIN = ("Email sign-in is failing", "Cannot sign in to my mail", "Mail account does not open")
FLOOD = ("River over its banks", "Flood water rising in the valley", "Storm flooding near the bridge")
DOWN = (
    "Webmail is down, login fails since today",
    "Webmail login is down right now",
    "Is webmail login down for everyone?",
)
CHARGED = (
    "My card was suddenly charged twice today",
    "Card charged twice this morning, anyone else?",
    "Everyone's card charged twice since the update",
)
GNOMES = ("Garden gnome parade", "Painting my garden gnome", "Garden gnome photos")
EXAMPLES = Path("training/examples/scenes.tsv").read_text(encoding="utf-8").splitlines()
EVERYDAY = [line[2:] for line in EXAMPLES if line.startswith("x") and line.isascii()][:300]


class Stage:
    def __init__(self, days=10, **settings):
        self.detector = Detector(lambda _: BoardSettings(**settings), method=Recorder)
        # In real words, since likeness is measured from the board's mean.
        times = np.linspace(NOW - days * DAY, NOW, len(EVERYDAY))
        self.detector.process(
            [Post(f"{at}", BOARD, at, text) for at, text in zip(times, EVERYDAY, strict=True)]
        )
        self.tracker = self.detector.boards[BOARD].tracker
        self.method, self.rows = LiveMethod(self.tracker), {}

    def dated(self, post):
        return replace(post, board=BOARD, created_at=NOW + post.created_at)

    def post(self, posts):
        for post in posts:
            self.detector.process([self.dated(post)])
            ledger = self.tracker.ledger
            self.rows[post.id] = ledger.first_serial + int(ledger.memory.posts.size[0]) - 1
        return [post.id for post in posts]

    def propose(self, ids, odds, **given):
        """The messages that follow."""
        features = np.array([given.get(name, 0.0) for name in TRIGGERS[0].features])
        rows = np.array([self.rows[id] - self.tracker.ledger.first_serial for id in ids])
        self.method.consider(Candidate(0, rows, features, odds))
        sent, self.tracker.outbox = self.tracker.outbox, []
        return sent

    def tell(self, titles, odds, start=0.0, name="t"):
        return self.propose(self.post(threads(*titles, start=start, name=name)), odds)

    @property
    def topics(self):
        return list(self.tracker.registry.open.values())


@pytest.mark.parametrize(
    ("odds", "pages"), [(PAGE, [True]), (CALM, [False]), (DOUBT, [False]), (NOTHING, [])]
)
def test_a_verdict_opens_a_topic_and_only_an_emergency_pages(odds, pages):
    assert [topic.cue >= 0.5 for topic in Stage().tell(MAIL, odds)] == pages


def test_a_new_board_needs_better_odds_and_a_sensitive_one_less():
    odds = Odds(5, logit(0.4))
    assert Stage().tell(MAIL, odds)[0].cue > 0.5 > Stage(days=2).tell(MAIL, odds)[0].cue
    assert Stage(sensitivity=2).tell(MAIL, DOUBT)[0].cue > 0.5


def test_a_calm_topic_escalates_and_then_shows_the_trouble_and_its_reason():
    stage = Stage()
    [calm] = stage.tell(GNOMES, CALM)
    ids = stage.post(replies("t0", "the float is on fire", "smoke everywhere", "get out", start=HOUR))
    [alert] = stage.propose(ids, PAGE)
    assert (alert.topic_id, cited(alert), alert.cue >= 0.5) == (calm.topic_id, set(ids), True)
    assert alert.trigger == TRIGGERS[0].name
    assert alert.why.endswith(".")


def test_shared_posts_continue_a_topic_whatever_the_other_words():
    stage = Stage()
    stage.tell(GNOMES, CALM)
    stage.propose([*stage.post(replies("t0", "lovely", "nice one", start=3 * DAY))], CALM)
    assert len(stage.topics) == 1


@pytest.mark.parametrize(("titles", "topics"), [(MAIL_AGAIN, 1), (FLOOD, 2)])
def test_trouble_in_other_words_joins_an_emergency_and_other_trouble_does_not(titles, topics):
    stage = Stage()
    stage.tell(MAIL, PAGE)
    stage.tell(titles, PAGE, start=HOUR, name="later")
    assert len(stage.topics) == topics


@pytest.mark.parametrize(("hours", "topics"), [(1, 1), (12, 2)])
def test_a_large_emergency_takes_all_trouble_while_it_is_hot(hours, topics):
    stage = Stage()
    for wave in range(10):
        stage.tell(MAIL, PAGE, start=wave * 60.0, name=f"wave{wave}-")
    stage.tell(FLOOD[:2], PAGE, start=hours * HOUR, name="flood")
    assert len(stage.topics) == topics


@pytest.mark.parametrize(("odds", "days", "topics"), [(PAGE, 1, 1), (PAGE, 3, 2), (CALM, 3, 1), (CALM, 6, 2)])
def test_the_same_words_continue_a_topic_until_it_has_rested(odds, days, topics):
    stage = Stage()
    stage.tell(GNOMES, odds)
    stage.tell(GNOMES, odds, start=days * DAY, name="later")
    assert stage.tracker.registry.count == topics


def test_an_incident_that_goes_on_for_days_in_its_thread_pages_once():
    stage = Stage()
    stage.tell(MAIL, PAGE)
    for day in range(1, 5):
        posts = replies("t0", "still down", "same here", start=day * DAY)
        stage.propose(stage.post([replace(post, id=f"{day}{post.id}") for post in posts]), PAGE)
    assert stage.tracker.registry.count == 1


def interleaved(stage, one, other, start=0.0):
    return stage.post(
        sorted(
            threads(*one, start=start, name=f"a{start}-")
            + threads(*other, start=start + 1, name=f"b{start}-"),
            key=lambda post: post.created_at,
        )
    )


@pytest.mark.parametrize(("other", "alerts"), [(CHARGED, 2), (DOWN[::-1], 1), (GNOMES, 1)])
def test_an_emergency_of_two_unlike_troubles_splits_and_both_page(other, alerts):
    stage = Stage()
    sent = stage.propose(interleaved(stage, DOWN, other), PAGE)
    assert len({topic.topic_id for topic in sent if topic.cue >= 0.5}) == len(stage.topics) == alerts


def test_a_crowd_of_two_incidents_gives_each_only_its_own_posts():
    stage = Stage()
    stage.propose(interleaved(stage, DOWN, CHARGED), PAGE)
    stage.propose(interleaved(stage, DOWN, CHARGED, start=HOUR), PAGE)
    ledger = stage.tracker.ledger
    kinds = [
        {ledger.text(row).id[0] for row in stage.tracker.membership.rows(topic)} for topic in stage.topics
    ]
    assert sorted(map(sorted, kinds)) == [["a"], ["b"]]


def test_trouble_that_simmers_without_a_candidate_does_not_page_again():
    stage = Stage()
    stage.tell(MAIL, PAGE)
    for day in range(1, 5):
        ids = stage.post(threads(*MAIL, start=day * DAY, name=f"day{day}-"))
    stage.propose(ids, PAGE)
    assert stage.tracker.registry.count == 1

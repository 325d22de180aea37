"""What each trigger proposes. Whether it is told is the judge's business."""

from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from detection.detector import Detector
from detection.jit.tables import used
from detection.kernel.memory import MAX_CANDIDATE_FEATURES, MAX_TRIGGERS
from detection.kernel.search.reports import MAX_SAMPLE
from detection.kernel.search.triggers import TRIGGERS
from detection.records import DAY, HOUR, Post
from detection.settings import BoardSettings
from tests.boards import BOARD, NOW, Recorder, by_time, replies, threads, usual

FAILURES = (
    "The app will not open since this morning",
    "Cannot log in, server error",
    "App crashes on start after the update",
    "Login is down again today",
    "Stuck on the loading screen since an hour",
)


def proposed(planted, days=20):
    """Each candidate that holds a planted post: its trigger, its posts' ids and its features."""
    detector, ids = Detector(lambda _: BoardSettings(), method=Recorder), {post.id for post in planted}
    planted = [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in planted]
    detector.process(by_time([*usual(NOW - days * DAY, NOW + HOUR), *planted]))
    return [found for found in detector.boards[BOARD]._method.found if ids & set(found.ids)]


def reviews(texts, start=0.0, every=120.0, name="r"):
    return [Post(f"{name}{n}", "", start + n * every, text) for n, text in enumerate(texts)]


def strongest(found, trigger):
    return max((its.features["strength"] for its in found if its.trigger == trigger), default=0)


@cache
def of_every_trigger():
    answers = ["Same here, down for me too", "Can confirm, it fails", *[f"thanks {n}" for n in range(8)]]
    titles = [f"Quokka server is down | The quokka {word} fails since today" for word in "abcde"]
    return proposed(threads(*titles) + replies("t0", *answers) + reviews(FAILURES))


def test_every_trigger_notes_the_features_that_it_names_and_can_say_why():
    assert {found.trigger for found in of_every_trigger()} == {trigger.name for trigger in TRIGGERS}
    for found in of_every_trigger():
        assert np.isfinite(list(found.features.values())).all()
        assert len(set(found.ids)) == len(found.ids) >= 2
        assert found.why[0].isupper() or found.why[0].isdigit()


def test_the_triggers_fit_their_buffers_and_their_recipes_name_their_features():
    assert len(TRIGGERS) <= MAX_TRIGGERS
    for trigger in TRIGGERS:
        assert len(set(trigger.features)) == len(trigger.features) <= MAX_CANDIDATE_FEATURES
        for recipe in filter(None, (trigger.topic, trigger.emergency)):
            named = {name.lstrip("+-") for name in f"{recipe.linear} {recipe.trees}".split()}
            assert named | recipe.least.keys() <= set(trigger.features)


def test_a_crowd_needs_neither_threads_nor_authors_and_grows_stronger():
    crowds = [found for found in proposed(reviews(FAILURES)) if found.trigger == "crowd"]
    assert set(crowds[-1].ids) >= {"r0", "r1", "r2", "r3", "r4"}
    assert crowds[-1].features["strength"] > crowds[0].features["strength"]


def test_a_complaint_that_the_board_always_has_is_no_crowd():
    random = Random(0)
    chronic = [Post(f"c{n}", "", -n * 400.0, random.choice(FAILURES)) for n in range(1, 3000)]
    today = [found for found in proposed(chronic + reviews(FAILURES)) if found.ids[0].startswith("r")]
    assert strongest(today, "crowd") < strongest(proposed(reviews(FAILURES)), "crowd") / 3


def test_one_author_is_no_crowd():
    assert not proposed([replace(post, author="loud") for post in reviews(FAILURES * 3)])


@pytest.mark.parametrize("thread", ["t0", "revived"])
def test_a_confirmation_cites_the_report_first_in_a_new_or_a_revived_thread(thread):
    report = Post("report", "", 0.0, "The download site is down since this morning", "", thread, "ann")
    opening = threads("Where are the installers?", start=-HOUR if thread == "t0" else -15 * DAY)
    answers = replies(thread, "Have you tried another browser?", "Same here, down for me too")
    last = [found for found in proposed([*opening, report, *answers]) if found.trigger == "confirmation"][-1]
    assert last.ids == ["report", f"{thread}-r2", f"{thread}-r1"]
    assert last.features["best_confirmation"] > np.log(0.5)


def test_posts_released_in_a_batch_are_marked():
    spread, queued = (proposed(threads(*FAILURES, every=every))[-1] for every in (5, 0.02))
    assert spread.features["batched"] == 0
    assert queued.features["batched"] >= 0.5


def test_on_a_slow_board_a_story_may_take_most_of_a_week():
    titles = [f"Tamarack theme editor {word}" for word in ("released", "question")]
    assert strongest(proposed(threads(*titles, every=5 * 24 * 60)), "story")
    assert not strongest(proposed(threads(*titles, every=7 * 24 * 60)), "story")


def test_a_thread_is_busy_only_against_the_boards_other_threads():
    def thread(day, people):
        name = f"day{day}-"
        opening = threads(f"Subject {name}x", start=day * DAY, name=name)
        return opening + replies(f"{name}0", *["fine"] * people, start=day * DAY)

    def is_busy(planted):
        return any(found.trigger == "busy_thread" and found.ids[0] == "day0-0" for found in proposed(planted))

    assert is_busy(thread(0, 8))
    assert not is_busy([post for day in range(-10, 1) for post in thread(day, 12 if day else 8)])


def test_the_sample_of_past_reports_is_bounded_and_stands_for_all_of_them():
    random, detector = Random(1), Detector(lambda _: BoardSettings(), method=Recorder)
    texts = [*FAILURES, "Lovely app", "Thanks a lot", "Very easy to use", "Good", "Nice design"]
    detector.process([Post(f"{n}", BOARD, NOW + n, random.choice(texts)) for n in range(20_000)])
    memory = detector.boards[BOARD].ledger.memory
    assert memory.past.size[0] < MAX_SAMPLE
    assert used(memory.past)["weight"].sum() == pytest.approx(used(memory.posts)["weight"].sum(), rel=0.02)

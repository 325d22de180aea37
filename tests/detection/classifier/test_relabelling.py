from datetime import date
from itertools import groupby, pairwise
from random import Random

import msgspec
import pytest

from detection.classifier import Classifier, Label
from detection.messages import TROUBLE_CUE, Series, Topic, utc
from streams.models import SHIPPED_MODELS, load_model

SPIKE = [100.0, 60.0, 20.0]
SIMMER = [8.0, 5.0, 9.0] * 10
QUIET = [0.0] * 7


def topic(values, cue, before=QUIET):
    return Topic(
        topic_id="t",
        version=len(values),
        board="b",
        method="live",
        change="updated",
        at=utc(0),
        started_at=utc(0),
        warming_up=False,
        headline="",
        terms=[],
        evidence=[],
        post_count=1,
        thread_count=1,
        author_count=1,
        series=Series(date(1970, 1, 1), "UTC", values, before),
        cue=cue,
        community=None,
    )


def events_of(topics, model=None):
    classifier, label, events = Classifier(load_model(model)), None, []
    for message in topics:
        event, label = classifier.label(message, label)
        label = msgspec.msgpack.decode(msgspec.msgpack.encode(label), type=Label)
        events.append(event)
    return events


def daily(values, cue, before=QUIET):
    return [topic(values[:days], cue, before) for days in range(1, len(values) + 1)]


def life(events):
    return [kind for kind, _ in groupby(event.type for event in events)]


def random_life(seed):
    random, values, topics = Random(seed), [], []
    before = [random.choice([0.0, 30.0])] * random.choice([0, 7])
    for _ in range(40):
        values = [*values, 0.0]
        for _ in range(random.randint(1, 3)):
            values = [*values[:-1], values[-1] + random.choice([0, 0, 1, 5, 900]) * random.random()]
            topics.append(topic(values, random.choice([0, 1, random.random() ** 3]), before))
    return topics


@pytest.mark.parametrize("model", SHIPPED_MODELS)
@pytest.mark.parametrize("values", [[], [2.0], [5000.0, 1.0], SIMMER])
@pytest.mark.parametrize("cue", [0.0, 0.499, TROUBLE_CUE, 1.0])
def test_words_alone_decide_whether_a_topic_becomes_an_emergency(model, values, cue):
    calm = daily(values, 0.0, before=[5.0] * 7)
    event = events_of([*calm, topic(values, cue, before=[5.0] * 7)], model)[-1]
    assert (event.type == "emergency") == (cue >= TROUBLE_CUE)


@pytest.mark.parametrize("scale", [0.1, 1, 100])
def test_a_spike_that_simmers_for_weeks_becomes_popular(scale):
    events = events_of(daily([scale * power for power in SPIKE + SIMMER], cue=0.95))
    assert life(events) == ["emergency", "popular"]
    [change] = [event for event in events if event.relabel]
    assert 10 <= len(change.series.values) <= 21
    assert change.relabel.previous == "emergency"
    assert change.relabel.reason.startswith("it has become a lasting subject, active on ")


@pytest.mark.parametrize("values", [SPIKE + QUIET, [100 * 0.75**day for day in range(25)]])
def test_an_emergency_that_fades_stays_one(values):
    assert life(events_of(daily(values, cue=0.9))) == ["emergency"]


def test_a_popular_topic_that_fades_stays_popular():
    assert life(events_of(daily(SIMMER + QUIET, cue=0.0, before=[6.0] * 7))) == ["general", "popular"]


@pytest.mark.parametrize("model", SHIPPED_MODELS)
@pytest.mark.parametrize("values", [[30.0, 0.0, 0.0], [30.0, 1.0, 0.0], [0.5, 30.0, 0.0]])
def test_a_story_of_one_day_is_not_popular_though_its_words_were_in_use_before(model, values):
    assert life(events_of(daily(values + QUIET, cue=0.1, before=[3.0] * 7), model)) == ["general"]


@pytest.mark.parametrize("model", SHIPPED_MODELS)
def test_a_subject_of_every_day_is_popular_under_any_model(model):
    assert events_of(daily(SIMMER[:11], cue=0.0), model)[-1].type == "popular"


def test_of_two_stories_of_one_shape_the_graver_is_likelier_popular():
    def chance(rank):
        message = msgspec.structs.replace(topic([9.0, 5.0, 1.0, 0.0], cue=0.1), alarm_rank=rank)
        return events_of([message])[0].probabilities["popular"]

    assert chance(0.3) < chance(None) < chance(0.9)


def test_shape_alone_pages_nobody():
    assert life(events_of(daily(SPIKE + QUIET, cue=0.45))) == ["general"]


def test_a_cue_that_wavers_at_the_threshold_does_not_flap():
    assert life(events_of([topic([9.0], cue) for cue in (0.4, 0.55, 0.45, 0.6, 0.4)])) == [
        "general",
        "emergency",
    ]


def test_a_false_alarm_is_withdrawn_and_not_raised_again():
    events = events_of([topic([9.0], cue) for cue in (0.6, 0.1, 0.9)])
    assert [event.type for event in events] == ["emergency", "general", "general"]
    assert events[1].relabel.reason == "its posts no longer sound like trouble"


def test_late_trouble_rests_on_its_words_for_three_days():
    values = SIMMER + SIMMER[:3]
    topics = daily(SIMMER, cue=0.0) + daily(values, cue=0.6)[len(SIMMER) :]
    assert [event.type for event in events_of(topics)[-4:]] == ["popular"] + ["emergency"] * 3


@pytest.mark.parametrize("model", SHIPPED_MODELS)
@pytest.mark.parametrize("seed", range(15))
def test_any_life_keeps_the_rules(model, seed):
    events = events_of(random_life(seed), model)
    assert life(events).count("emergency") <= 1
    assert events[0].relabel is None
    for event in events:
        assert sum(event.probabilities.values()) == pytest.approx(1, abs=1e-3)
        assert event.probabilities[event.type] == max(event.probabilities.values())
    for old, new in pairwise(events):
        assert (new.relabel and new.relabel.previous) == (old.type if old.type != new.type else None)
        if new.relabel and new.type == "emergency":
            assert new.cue >= TROUBLE_CUE


@pytest.mark.parametrize("seed", range(5))
def test_the_shape_kept_from_message_to_message_equals_that_of_the_series_at_once(seed):
    random, classifier, label = Random(seed), Classifier(load_model(None)), None
    values = [random.uniform(5, 9) for _ in range(30)]
    for message in daily(values, cue=0.0):
        for _ in range(2):
            _, label = classifier.label(message, label)
            assert label.shape == classifier.label(message, None)[1].shape

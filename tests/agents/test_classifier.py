from datetime import date

import pytest

from agents.classifier import ClassifierProcessor
from detection.classifier import Classifier
from detection.messages import Series, Topic, utc
from detection.records import DAY
from state.events import label_histories, live_events
from state.sqlite import SqliteStore
from streams.broker import PolledBatch
from streams.models import load_model
from streams.topics import EVENTS, Forgotten


def topic(version, *, topic_id="t", cue=0.0, change=None, at=0.0):
    return Topic(
        topic_id=topic_id,
        version=version,
        board="b",
        method="live",
        change=change or ("opened" if version == 1 else "updated"),
        at=utc(at + version),
        started_at=utc(at),
        warming_up=False,
        headline="A headline",
        terms=[],
        evidence=[],
        post_count=5,
        thread_count=2,
        author_count=5,
        series=Series(date(1970, 1, 1), "UTC", [1.0], []),
        cue=cue,
        community=None,
    )


@pytest.fixture
async def store():
    yield (store := SqliteStore())
    await store.aclose()


@pytest.fixture
def classify(store):
    """Each call is a new worker that takes over from the last one's checkpoint."""

    async def classify(*messages):
        processor = ClassifierProcessor(0, store, Classifier(load_model(None)))
        await processor.load()
        outbox = await processor.process(PolledBatch("topics", 0, 1, list(messages), [0] * len(messages)))
        await store.write(await processor.snapshot()())
        return [(event.version, event.type) for event in outbox[EVENTS]]

    return classify


async def test_repeats_yield_no_event_even_after_the_topic_has_closed(classify):
    assert await classify(topic(1), topic(1), topic(2)) == [(1, "general"), (2, "general")]
    assert await classify(topic(2), topic(3, change="closed")) == [(3, "general")]
    assert await classify(topic(1), topic(2), topic(3, change="closed")) == []


async def test_each_change_of_type_is_stored_until_the_topic_closes(classify, store):
    await classify(topic(1), topic(2))
    await classify(topic(3, cue=0.99), topic(4, cue=0.99))

    first, second = (await label_histories(store))["t"]
    assert (first.at, first.type, first.reason) == (utc(1), "general", None)
    assert (second.at, second.type, bool(second.reason)) == (utc(3), "emergency", True)

    await classify(topic(5, change="closed"))
    assert (await label_histories(store), await live_events(store)) == ({}, [])


async def test_a_forgotten_board_can_have_the_same_topics_again(classify, store):
    await classify(topic(1), topic(2), Forgotten(board="b", change="forgotten", author=""))
    assert await live_events(store) == []
    assert await classify(topic(1)) == [(1, "general")]


async def test_a_topic_that_was_lost_upstream_does_not_stay_for_ever(classify, store):
    await classify(topic(1, topic_id="lost"), topic(1, topic_id="new", at=71 * DAY))
    assert [event.topic_id for event in await live_events(store)] == ["new"]

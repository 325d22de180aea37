"""Closed topics, through the classifier agent and its checkpoints."""

import random
import time
from contextlib import aclosing
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from agents.classifier import ClassifierProcessor
from detection.classifier import Classifier
from detection.messages import Evidence, Incident, Series, Step, utc
from detection.records import DAY
from detection.settings import BoardSettings
from state.events import events_between, find_topic
from state.sqlite import SqliteStore
from streams.broker import PolledBatch
from streams.models import load_model
from streams.topics import Forgotten
from tests.agents.test_classifier import topic


@pytest.fixture
async def store():
    async with aclosing(SqliteStore()) as store:
        yield store


async def classify(store, *messages, **settings):
    """As a new worker that takes over from the last one's checkpoint."""
    processor = ClassifierProcessor(
        0, store, Classifier(load_model(None)), lambda _: BoardSettings(**settings)
    )
    await processor.load()
    await processor.process(PolledBatch("topics", 0, 1, list(messages), [0] * len(messages)))
    await store.write(await processor.snapshot()())
    return processor


def lived(topic_id, first=0, days=1, change="closed", **fields):
    """It had posts on `days` days from the day `first`, and a quiet week after them."""
    series = Series(date(1970, 1, 1) + timedelta(first), "UTC", [1.0] * days + [0.0] * 7, [])
    message = topic(2, topic_id=topic_id, change=change, at=first * DAY + 100)
    return replace(message, series=series, at=utc((first + days + 7) * DAY), **fields)


async def ids(store, since=0, until=999, boards=None):
    found = await events_between(store, utc(since * DAY), utc(until * DAY), boards)
    return [event.topic_id for event in found]


def stored_bytes(store):
    return b"".join(
        value for (value,) in store._db.execute("SELECT value FROM state WHERE name LIKE '%hist%'")
    )


async def test_a_span_has_the_topics_that_had_posts_in_it_whether_live_or_closed(store):
    rng = random.Random(1)
    lives = {f"t{n}": (rng.randrange(30), rng.randint(1, 9), rng.choice("ab")) for n in range(40)}
    await classify(
        store,
        *(
            lived(key, first, days, rng.choice(["closed", "dormant"]), board=board)
            for key, (first, days, board) in lives.items()
        ),
    )
    for since in range(42):
        until, boards = since + rng.randint(1, 7), rng.choice([None, ["a"]])
        assert set(await ids(store, since, until, boards)) == {
            key
            for key, (first, days, board) in lives.items()
            if first < until and first + days > since and board in (boards or "ab")
        }


async def test_one_days_question_reads_no_other_days_topics(store, monkeypatch):
    await classify(store, *(lived(f"t{day}", day) for day in range(0, 300, 10)))
    read, values = store.read, []

    async def counting(*args):
        values.extend(found := await read(*args))
        return found

    monkeypatch.setattr(store, "read", counting)
    assert await ids(store, 50, 51) == ["t50"]
    assert set(values) == {"t50"}


async def test_a_closed_topic_is_found_by_its_id_for_a_year_after_it_closed(store):
    await classify(store, topic(1), topic(2, cue=0.99), topic(3, cue=0.99, change="closed"))
    await (await classify(store)).caught_up(time.time() + 364 * DAY)
    found = await find_topic(store, "t")
    assert (found.event.change, [label.type for label in found.labels]) == (
        "closed",
        ["general", "emergency"],
    )

    await (await classify(store)).caught_up(time.time() + 366 * DAY)
    assert (await find_topic(store, "t"), await ids(store)) == (None, [])


async def test_no_history_is_kept_if_none_is_wanted(store):
    await classify(store, lived("t"), history_days=0)
    assert stored_bytes(store) == b""


async def test_past_its_bound_a_board_loses_its_oldest_topics_and_its_incidents_last(store, monkeypatch):
    monkeypatch.setattr("agents.history.MAX_OF_A_BOARD", 3)
    step = Step(number=1, kind="resolved", cause="quiet", at=utc(0))
    incident = Incident(state="resolved", opened_at=utc(0), steps=[step])
    await classify(store, lived("outage", incident=incident), lived("elsewhere", 1, board="c"))
    await classify(store, *(lived(f"t{day}", day) for day in range(2, 7)))
    assert await ids(store) == ["outage", "elsewhere", "t5", "t6"]


async def test_forget_reaches_an_author_and_a_board_in_the_history(store):
    posts = [Evidence(name, None, name, utc(0), None, f"said {name}") for name in ("ann", "bob")]
    await classify(store, lived("stored", evidence=posts), lived("other", 2, evidence=posts, board="c"))
    await classify(
        store, lived("new", 1, evidence=posts), Forgotten(board="b", change="forgotten", author="ann")
    )
    events = await events_between(store, utc(0), utc(9 * DAY))
    assert [(len(event.evidence), event.headline) for event in events] == [
        (1, ""),
        (1, ""),
        (2, "A headline"),
    ]

    await classify(store, topic(1), Forgotten(board="b", change="forgotten", author=""))
    assert (await ids(store), await find_topic(store, "stored")) == (["other"], None)


async def test_forget_drops_a_closed_topics_headline_unless_it_is_known_to_be_anothers(store):
    posts = [Evidence("1", None, "bob", utc(0), None, "Hello.  It is\ndown for me as well")]
    await classify(
        store,
        lived("unknown", 0, evidence=posts, headline="From a post that is no longer evidence"),
        lived("bob's", 1, evidence=posts, headline="It is down for…"),
        lived("live", 2, change="updated", evidence=posts, headline="The detector knows who wrote this"),
        Forgotten(board="b", change="forgotten", author="ann"),
    )
    events = await events_between(store, utc(0), utc(9 * DAY))
    assert [event.headline for event in events] == [
        "",
        "It is down for…",
        "The detector knows who wrote this",
    ]

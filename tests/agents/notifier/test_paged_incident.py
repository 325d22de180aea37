"""What is told of an incident after its page."""

import random

import msgspec
import pytest

from agents.notifier.rules import DestinationMemory
from detection.incidents.grouping import grouped
from detection.records import DAY, HOUR, Mute
from tests.agents.notifier.events import NOON, Life, event
from tests.agents.notifier.test_rules import rules, told


def heard(ours, *events):
    """Each event arrives at its own time."""
    sent = []
    for one in events:
        sent += [ours.take(one, one.at.timestamp()), *ours.release(one.at.timestamp())]
    return [notification for notification in sent if notification]


def kinds(ours, *events):
    return [notification.kind for notification in heard(ours, *events)]


def muted(ours, **what):
    return rules(memory=ours.memory, mutes=[Mute(at=NOON, until=NOON + DAY, **what)])


def test_every_step_is_told_once_in_one_thread():
    outage = Life()
    events = [outage.last, outage.then(), outage.then("grown", post_count=50)]
    events += [outage.then("acknowledge", by="ops", note="rolling back"), outage.then(), outage.then("fixed")]
    sent = heard(rules(), *events, *events, outage.then("back"), outage.then("quiet"), outage.then("closed"))
    assert [(one.kind, one.incident.state, one.title.partition(" on ")[0]) for one in sent] == [
        ("emergency", "open", "Emergency"),
        ("escalated", "open", "Still growing"),
        ("acknowledged", "acknowledged", "Acknowledged"),
        ("resolved", "resolved", "All clear"),
        ("emergency", "open", "Emergency again"),
        ("resolved", "resolved", "All clear"),
    ]
    assert [(one.incident.id, one.incident.number) for one in sent] == [("t1", n) for n in range(1, 7)]
    assert len({one.id for one in sent}) == 6
    assert sent[2].text.splitlines() == [
        "Acknowledged by ops on 15 Mar 12:03 UTC.",
        "Note: rolling back",
        "50 posts by 4 authors in 1 thread since 15 Mar 11:58 UTC.",
        "Topic t1",
    ]


def test_an_incident_on_several_boards_is_answered_once_and_clear_only_when_all_are():
    ours, (north, south) = rules(), (Life(name, board=name, terms=["quake"]) for name in ("north", "south"))
    assert kinds(ours, north.last, south.last, south.then("grown"), north.then("grown")) == [
        "emergency",
        "escalated",
    ]
    assert kinds(ours, north.then("acknowledge"), south.then("acknowledge"), north.then("quiet")) == [
        "acknowledged"
    ]
    [all_clear] = heard(ours, south.then("quiet"))
    assert all_clear.title == "All clear on north, south: Login is down"
    assert told(ours.release(NOON + HOUR)) == []
    assert kinds(ours, north.then("dismiss"), south.then("dismiss")) == ["dismissed"]


def test_a_board_that_joins_after_the_all_clear_pages_again():
    ours, north = rules(), Life("north", board="north", terms=["quake"])
    sent = heard(ours, north.last, north.then("resolve"), Life("south", NOON + HOUR, terms=["quake"]).last)
    assert [(one.kind, one.incident.id) for one in sent[1:]] == [
        ("resolved", "north"),
        ("emergency", "north"),
    ]


def test_a_mute_is_told_and_holds_back_all_that_would_wake_somebody_but_not_the_all_clear():
    ours, outage = rules(), Life()
    heard(ours, outage.last)
    ours = muted(ours, board="b")
    events = [
        outage.then("mute", until=NOON + DAY),
        outage.then("grown"),
        outage.then("quiet"),
        outage.then("back"),
    ]
    assert kinds(ours, *events) == ["muted", "resolved"]
    assert ours.next_due < NOON + HOUR
    assert told(rules(memory=ours.memory).release(NOON + DAY)) == [("emergency", ["t1"])]


@pytest.mark.parametrize(
    ("signal", "expected"), [(None, [("emergency", ["t1"])]), ("quiet", []), ("acknowledge", [])]
)
def test_an_incident_that_opened_under_a_mute_pages_at_its_end_unless_it_is_over_or_answered(
    signal, expected
):
    ours, outage = muted(rules(), term="login"), Life(terms=["login"])
    assert heard(ours, outage.last, outage.then(signal)) == []
    assert told(rules(memory=ours.memory).release(NOON + DAY)) == expected


def test_whoever_was_not_paged_hears_only_of_trouble_that_comes_back():
    ours, outage = rules(digest_at=[]), Life(at=NOON - 3 * DAY)
    assert told(ours.take(one, NOON) for one in (outage.last, outage.then("quiet"))) == []
    assert kinds(ours, outage.then("back", at=NOON), outage.then("quiet")) == ["emergency", "resolved"]


def test_a_backlog_brings_the_all_clear_but_no_page_for_what_came_back_and_went():
    ours, outage = rules(), Life()
    heard(ours, outage.last)
    backlog = [outage.then(signal) for signal in ("quiet", "back", "quiet")]
    assert told(ours.take(one, NOON + 3 * DAY) for one in backlog) == [("resolved", ["t1"])]


def test_the_all_clear_still_goes_out_after_the_store_was_lost():
    ours, outage = rules(), Life()
    for one in outage.last, outage.then("acknowledge"):
        assert not ours.take(one, NOON + HOUR, told_before=True)
    assert kinds(ours, outage.then(), outage.then("quiet")) == ["resolved"]


def test_a_paged_headline_follows_its_events_and_goes_when_the_topic_closes():
    ours, outage = rules(), Life()
    heard(ours, outage.last, outage.then(headline="Other words"))
    assert b"Login" not in msgspec.msgpack.encode(ours.memory)
    assert kinds(ours, outage.then("closed"), outage.last) == ["resolved"]
    assert ours.memory.incidents == []


def test_a_topic_without_an_incident_is_cleared_when_it_closes():
    closed = msgspec.structs.replace(event(version=2), change="closed")
    assert kinds(rules(), event(), closed) == ["emergency", "resolved"]


@pytest.mark.parametrize("seed", range(10))
def test_whatever_happens_each_thread_is_one_entry_of_the_api_and_ends_cleared(seed):
    rng, lives, log = random.Random(seed), [], []
    signals = "acknowledge", "dismiss", "resolve", "reopen", "grown", "quiet", "back", None
    for step in range(200):
        at = NOON + 600 * step
        if not lives or rng.random() < 0.15:
            lives.append(Life(f"t{step}", at, board=rng.choice("abc"), terms=[rng.choice("xy")]))
            log.append(lives[-1].last)
        else:
            log.append(rng.choice(lives[-5:]).then(rng.choice(signals), at))
    log += [one.then("closed", at + 1) for one in lives]

    def run(rewind):
        ours, sent = rules(), []
        for index, latest in enumerate(log):
            now = latest.at.timestamp()
            sent += [ours.take(one, now) for one in log[max(index - rewind(), 0) : index + 1]]
            sent += ours.release(now)
            ours.memory = msgspec.msgpack.decode(msgspec.msgpack.encode(ours.memory), type=DestinationMemory)
        return [notification for notification in sent if notification]

    sent = run(lambda: 0)
    assert run(lambda: rng.choice([0, 1, 20])) == sent
    last = {one.incident.id: one.incident for one in sent}
    assert last.keys() == {group[0].topic_id for group in grouped(one.last for one in lives)}
    assert all(alert.is_over for alert in last.values())

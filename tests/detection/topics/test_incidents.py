"""An outage on a board with a past, from its page to its end."""

import random

import pytest
from msgspec.structs import replace

from detection.records import DAY, HOUR, Decision, Forget, Post, Tick
from tests.boards import BOARD, MINUTE, NOW, alerts, by_time, replies, usual
from tests.incidents import FIXED, OUTAGE, reports
from tests.stored import Stored


def dated(posts, start=0.0):
    return [replace(post, board=BOARD, created_at=NOW + start + post.created_at) for post in posts]


def again(start):
    """As much of the outage as it took to page, told by others."""
    return [
        replace(
            post, id=f"{post.id}@{start}", thread_id=f"{post.id}@{start}", author=f"{post.author}@{start}"
        )
        for post in dated(OUTAGE[:3], start)
    ]


class Scene:
    """A stored board whose outage has just paged."""

    def __init__(self):
        self.stored, self.now, self.topics = Stored(), NOW, []
        self.stored.process(usual(NOW - 15 * DAY, NOW))
        self.play(6 * MINUTE, dated(OUTAGE))
        [self.page] = alerts(self.topics)

    def take(self, *records):
        output = self.stored.process(records)
        self.topics += output.topics
        return output

    def play(self, until, posts=()):
        self.take(*by_time([*usual(self.now, NOW + until), *posts]), Tick(BOARD, NOW + until))
        self.now = NOW + until
        return self

    def decision(self, action, **fields):
        return Decision(BOARD, self.page.topic_id, action, self.now, **fields)

    @property
    def messages(self):
        return [topic for topic in self.topics if topic.topic_id == self.page.topic_id]

    @property
    def steps(self):
        """Each must have been the last of some message."""
        told = {topic.incident.steps[-1].number: topic.incident.steps[-1] for topic in self.messages}
        assert list(told.values()) == self.messages[-1].incident.steps
        return [f"{step.kind}: {step.cause}" for step in told.values()][1:]

    @property
    def changed_after(self):
        return self.messages[-1].incident.steps[-1].at.timestamp() - NOW


@pytest.fixture
def scene():
    return Scene()


def test_an_emergency_opens_an_incident_and_silence_ends_it_once(scene):
    incident = scene.page.incident
    assert (incident.state, incident.opened_at, incident.terms) == (
        "open",
        scene.page.at,
        scene.page.terms[:5],
    )
    assert scene.play(23 * HOUR).steps == []
    assert scene.play(12 * DAY).steps == ["resolved: quiet"]
    assert scene.changed_after == pytest.approx(DAY, abs=10 * MINUTE)
    assert scene.messages[-1].change == "closed"
    assert all(topic.incident is None for topic in scene.topics if topic.cue < 0.5)


@pytest.mark.parametrize(
    "words",
    [
        "It is working again now, thanks.",
        "Ya vuelve a funcionar, gracias. Problema resuelto.",
        "復旧しました。直りました。",
    ],
)
def test_a_fix_ends_it_half_an_hour_later_with_no_further_post(scene, words):
    scene.take(*dated(replies("t0", words, every=10)))
    due = []
    while not scene.steps:
        due.append(scene.stored.detector.boards[BOARD].next_due)
        scene.take(Tick(BOARD, due[-1]))
    assert (scene.steps, scene.changed_after, due[-1]) == (
        ["resolved: fixed"],
        40 * MINUTE,
        NOW + 40 * MINUTE,
    )


def test_a_report_contradicts_a_fix(scene):
    assert scene.play(5 * HOUR, dated([*FIXED, *reports(1, 20 * MINUTE)])).steps == []


def test_a_flood_escalates_once_unless_somebody_has_answered(scene):
    flood = dated(reports(90, 7 * MINUTE))
    assert scene.play(3.2 * HOUR, flood).steps == ["escalated: reports"]
    assert scene.play(20 * HOUR).steps == ["escalated: reports", "resolved: quiet"]
    answered = Scene()
    answered.take(answered.decision("acknowledge"))
    assert answered.play(3.2 * HOUR, flood).steps == ["acknowledged: person"]


def test_stragglers_do_not_reopen_it_and_a_second_wave_does(scene):
    scene.play(HOUR, dated(FIXED)).play(3 * HOUR, dated(reports(3, 2 * HOUR)))
    assert scene.steps == ["resolved: fixed"]
    scene.play(5 * HOUR, dated(reports(10, 4 * HOUR, name="wave")))
    assert scene.steps == ["resolved: fixed", "reopened: reports"]
    reopening = next(topic for topic in scene.messages if topic.incident.steps[-1].kind == "reopened")
    assert any(post.post_id.startswith("wave") for post in reopening.evidence)


def test_what_a_person_reopens_stays_open_for_a_day_from_then(scene):
    scene.play(HOUR, dated(FIXED))
    scene.take(replace(scene.decision("reopen"), at=NOW + 5 * HOUR))
    assert scene.play(2 * DAY).steps == ["resolved: fixed", "reopened: person", "resolved: quiet"]
    assert scene.changed_after == 5 * HOUR + DAY


def test_a_decision_counts_once_and_others_are_reported(scene):
    answer = scene.decision("acknowledge", by="support", note="On it")
    useless = [answer, scene.decision("reopen"), replace(answer, topic_id="x"), replace(answer, board="x")]
    assert scene.take(answer, *useless).ignored == useless
    assert (scene.steps, scene.messages[-1].incident.steps[-1].note) == (["acknowledged: person"], "On it")


@pytest.mark.parametrize("actions", [[], ["dismiss"], ["dismiss", "reopen"]])
def test_the_like_of_a_dismissed_alarm_needs_more_evidence(scene, actions):
    scene.take(*map(scene.decision, actions))
    scene.stored.restart()
    scene.play(11 * DAY, again(10 * DAY))
    assert len(alerts(scene.topics)) == (1 if actions == ["dismiss"] else 2)
    scene.play(21 * DAY, dated(reports(30, 20 * DAY, every=1)))
    assert alerts(scene.topics)[-1].at.timestamp() > NOW + 20 * DAY


def test_a_dismissed_alarm_that_becomes_a_flood_pages_again(scene):
    scene.take(scene.decision("dismiss"))
    assert scene.play(3 * HOUR, dated(reports(60, 7 * MINUTE))).steps == [
        "dismissed: person",
        "reopened: reports",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_restarts_and_ticks_change_no_message(scene, seed):
    chance, other = random.Random(seed), Scene()
    planted = dated([*reports(40, 7 * MINUTE), *reports(30, 20 * HOUR, name="wave")])
    log = by_time([*usual(scene.now, NOW + 3 * DAY), *planted])
    log.insert(chance.randrange(60), scene.decision("acknowledge"))
    scene.take(*log)
    for record in log:
        if isinstance(record, Post) and chance.random() < 0.3:
            other.take(Tick(BOARD, record.created_at - chance.random() * MINUTE))
        if chance.random() < 0.02:
            other.stored.restart()
        other.take(record)
    assert other.topics == scene.topics
    assert scene.steps[-3:] == ["resolved: quiet", "reopened: reports", "resolved: quiet"]


def test_it_outlasts_a_rebuild(scene):
    scene.take(scene.decision("acknowledge"))
    scene.stored.restart(retention_days=60)
    assert scene.play(HOUR, dated(FIXED)).steps == ["acknowledged: person", "resolved: fixed"]


def test_forgetting_reaches_the_incident(scene):
    assert "t0" in scene.page.incident.post_ids
    scene.take(Forget(BOARD, "t-author0"))
    last = scene.messages[-1]
    assert ("t0" in last.incident.post_ids, last.incident.terms) == (False, last.terms[:5])
    scene.take(scene.decision("acknowledge", note="They write: webmail is down"), Forget(BOARD))
    incident = scene.messages[-1].incident
    assert (incident.state, incident.terms, incident.post_ids) == ("resolved", [], [])
    assert not any(step.note for step in incident.steps)

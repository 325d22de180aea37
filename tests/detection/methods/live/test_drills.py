"""Model-written drills that no model was fitted to. Not all hold: the floors guard what does."""

from pathlib import Path

from tests.boards import NOW, alerts, cited, play
from training.drills import read_drills

DRILLS = [drill for drill in read_drills(Path("training/drills/held-out.txt")) if drill.language != "zh"]


def alert_count(drill):
    planted = {post.id for post in drill.posts}
    return sum(bool(cited(alert) & planted) for alert in alerts(play(drill.posts).topics))


def test_most_incidents_alert_and_hardly_any_more_often_than_it_should():
    counts = [(alert_count(drill), drill.alerts) for drill in DRILLS if drill.alerts]
    assert sum(count > expected for count, expected in counts) <= 0.1 * len(counts)
    assert sum(count > 0 for count, _ in counts) >= 0.85 * len(counts)


def test_most_alerts_come_by_the_post_at_which_a_moderator_would_know():
    found = [(alerts(play(drill.posts).topics), drill) for drill in DRILLS if drill.alerts]
    in_time = [
        its[0].at.timestamp() <= NOW + drill.posts[drill.by_post - 1].created_at
        for its, drill in found
        if its
    ]
    assert sum(in_time) > len(in_time) / 2


def test_most_false_alarms_wake_nobody():
    counts = [alert_count(drill) for drill in DRILLS if not drill.alerts]
    assert counts.count(0) >= 0.6 * len(counts)


def test_stragglers_are_no_second_incident():
    drills = read_drills(Path("training/drills/fitted/mixed.txt"))
    [drill] = [drill for drill in drills if drill.name == "totals quietly off"]
    assert alert_count(drill) == 1

from datetime import UTC, date, datetime, timedelta

from msgspec.structs import replace

from detection.incidents import life
from detection.messages import Event, Evidence, Relabel, Series, TopicTerm, utc

NOON = datetime(2024, 3, 15, 12, tzinfo=UTC).timestamp()


def event(topic_id="t1", type="emergency", *, at=NOON, version=1, was=None, terms=None, **fields):
    """Version 1 opens the topic, and `was` makes a later one a relabel. Each topic has a term of its own."""
    usual = {
        "board": "b",
        "headline": "Login is down",
        "post_count": 5,
        "evidence": [Evidence("p1", "1", "user17", utc(at), "https://forum.example.org/t/1", "It is down")],
    }
    return Event(
        topic_id=topic_id,
        version=version,
        method="live",
        change="opened" if version == 1 else "updated",
        at=utc(at),
        started_at=utc(at - 120),
        warming_up=False,
        terms=[TopicTerm(term, 1 / rank, 12.0, 0.5) for rank, term in enumerate(terms or [topic_id], 1)],
        thread_count=1,
        author_count=4,
        series=Series(date(2024, 3, 15), "UTC", [9.0], []),
        cue=0.9,
        community=None,
        type=type,
        probabilities={type: 1.0},
        relabel=was and Relabel(was, "it changed"),
        **usual | fields,
    )


class Life:
    """A topic with an incident. Each call gives its next event."""

    def __init__(self, topic_id="t1", at=NOON, **fields):
        self.last = event(topic_id, at=at, **fields)
        self.last.incident = life.opened(utc(at), self.last.terms, ["p1"])

    def then(self, signal=None, at=None, by="", note="", until=None, **fields):
        at = utc(at) if at else self.last.at + timedelta(minutes=1)
        incident = life.after(self.last.incident, signal, at, by, note, until and utc(until))
        change = "closed" if signal == "closed" else "updated"
        fields |= {"incident": incident or self.last.incident, "version": self.last.version + 1}
        self.last = replace(self.last, change=change, at=at, **fields)
        return self.last

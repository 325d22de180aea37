from datetime import UTC, date, datetime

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

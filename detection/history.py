"""What a topic's latest event no longer says: the types it has had, and its terms at their height."""

from datetime import datetime

from msgspec import Struct

from detection.messages import Event, EventType, TopicTerm


class Typed(Struct, gc=False):
    """A type that a topic took. Its first has no reason."""

    at: datetime
    type: EventType
    reason: str | None


class History(Struct, gc=False):
    labels: list[Typed]
    peak_at: datetime
    peak_terms: list[TopicTerm]


def follow(history: History | None, event: Event) -> History:
    """The topic's history with one more event."""
    if history is None:
        return History([Typed(event.at, event.type, None)], event.at, event.terms)
    labels = history.labels
    if event.relabel:
        labels = [*labels, Typed(event.at, event.type, event.relabel.reason)]
    if _excess(event.terms) > _excess(history.peak_terms):
        return History(labels, event.at, event.terms)
    return History(labels, history.peak_at, history.peak_terms)


def _excess(terms: list[TopicTerm]) -> float:
    return sum(term.observed - term.expected for term in terms)

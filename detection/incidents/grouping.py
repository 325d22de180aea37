"""One incident on several boards. Only how each began counts, so that the grouping never changes."""

import math
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec import Struct

from detection.messages import IncidentState, Topic, TopicTerm

# Two are one if they open this close together, with terms that are this alike.
TOGETHER = timedelta(hours=3)
LEAST_LIKENESS = 0.5
OPENING_TERMS = 5

T = TypeVar("T", bound=Topic)


class Opening(Struct, gc=False):
    at: datetime
    terms: list[TopicTerm]


def opening_of(topic: Topic) -> Opening:
    if topic.incident:
        return Opening(topic.incident.opened_at, topic.incident.terms)
    return Opening(topic.at, topic.terms[:OPENING_TERMS])


def is_one_incident(first: Opening, other: Opening) -> bool:
    return abs(other.at - first.at) <= TOGETHER and _likeness(first.terms, other.terms) >= LEAST_LIKENESS


def grouped(topics: Iterable[T]) -> list[list[T]]:
    """Those that have an incident, in the order of their opening."""
    groups: list[list[T]] = []
    recent: list[tuple[Opening, list[T]]] = []
    incidents = (topic for topic in topics if topic.incident)
    for topic in sorted(incidents, key=lambda topic: (opening_of(topic).at, topic.topic_id)):
        opening = opening_of(topic)
        recent = [(first, group) for first, group in recent if opening.at - first.at <= TOGETHER]
        if group := next((group for first, group in recent if is_one_incident(first, opening)), None):
            group.append(topic)
        else:
            groups.append([topic])
            recent.append((opening, groups[-1]))
    return groups


def joint_state(states: Collection[IncidentState]) -> IncidentState:
    """An answer on one board is an answer for all, and it is over only when it is over everywhere."""
    order: tuple[IncidentState, ...] = ("acknowledged", "open", "resolved", "dismissed")
    return min(states, key=order.index)


def _likeness(one: list[TopicTerm], other: list[TopicTerm]) -> float:
    """The cosine between their words, weighted by score."""
    ours, theirs = _weights(one), _weights(other)
    lengths = math.hypot(*ours.values()) * math.hypot(*theirs.values())
    return sum(weight * theirs.get(word, 0.0) for word, weight in ours.items()) / lengths if lengths else 0.0


def _weights(terms: list[TopicTerm]) -> dict[str, float]:
    return {word: term.score for term in reversed(terms) for word in term.term.casefold().split()}

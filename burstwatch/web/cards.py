"""What the view shows of topics. These are also the replies of the JSON API."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from burstwatch.web.search import matches
from detection.messages import EVENT_TYPES, Event, EventType, IncidentState


class Card(Struct, gc=False):
    """A topic as one row of a list. `power` is its outbreak power by day, from the days before it."""

    topic_id: str
    board: str
    type: EventType
    probability: float
    dormant: bool
    started_at: datetime
    headline: str
    terms: list[str]
    post_count: int
    author_count: int
    power: list[float]
    # How many of those days lie before it began.
    days_before: int
    closed: bool
    # The state of its incident, if it has one.
    state: IncidentState | None

    @property
    def text(self) -> str:
        """What a search looks through."""
        return " ".join([self.headline, *self.terms])


class Listing(Struct):
    """The first topics that pass a filter. `counts` tells how many would pass for each type."""

    topics: list[Card]
    counts: dict[EventType, int]
    boards: list[str]
    # Their sources are failing or catching up, so their silence means nothing.
    stale_boards: list[str]


def card(event: Event) -> Card:
    return Card(
        topic_id=event.topic_id,
        board=event.board,
        type=event.type,
        probability=event.probabilities[event.type],
        dormant=event.change == "dormant",
        started_at=event.started_at,
        headline=event.headline,
        terms=[term.term for term in event.terms],
        post_count=event.post_count,
        author_count=event.author_count,
        power=event.series.before + event.series.values,
        days_before=len(event.series.before),
        closed=event.change == "closed",
        state=event.incident.state if event.incident else None,
    )


def past_card(event: Event) -> Card:
    """What has had an incident is remembered as an emergency, whatever it was relabelled to."""
    return card(replace(event, type="emergency") if event.incident else event)


def by_urgency(cards: Iterable[Card]) -> list[Card]:
    """Emergencies that go on, newest first; then the rest by recent power; dormant topics last."""

    def urgency(card: Card) -> tuple[bool, bool, float, datetime, str]:
        is_emergency = card.type == "emergency" and card.state not in ("resolved", "dismissed")
        # Two days, because today's power is near zero just after midnight.
        power = 0.0 if is_emergency else sum(card.power[-2:])
        return not card.dormant, is_emergency, power, card.started_at, card.topic_id

    return sorted(cards, key=urgency, reverse=True)


def filtered(cards: list[Card], board: str, kind: str, words: str) -> tuple[list[Card], dict[EventType, int]]:
    """The cards that pass, and how many would for each `kind`. An empty filter passes every card."""
    found = [card for card in cards if board in ("", card.board) and (not words or matches(card.text, words))]
    counts = Counter(card.type for card in found)
    topics = [card for card in found if kind in ("", card.type)]
    return topics, {kind: counts[kind] for kind in EVENT_TYPES}

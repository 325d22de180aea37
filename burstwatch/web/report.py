"""The view of a finished replay, as one file."""

from collections.abc import Iterable

from msgspec.structs import replace

from burstwatch.web.cards import Card, Detail, card
from burstwatch.web.document import document
from detection.history import follow
from detection.messages import EVENT_TYPES, Event

# A topic takes about 5 kB of the file.
MAX_TOPICS = 5000


class Report:
    def __init__(self, sources: Iterable[str]) -> None:
        self._sources = list(sources)
        self._details: dict[str, Detail] = {}
        # Each topic's last event of the gravest type that it has had: an emergency that ended still was one.
        self._gravest: dict[str, Event] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            known = self._details.get(event.topic_id)
            self._details[event.topic_id] = Detail(event, follow(known.history if known else None, event))
            gravest = self._gravest.get(event.topic_id, event)
            if EVENT_TYPES.index(event.type) <= EVENT_TYPES.index(gravest.type):
                self._gravest[event.topic_id] = event

    def html(self) -> str:
        cards = [self._card(topic_id) for topic_id in self._details]
        cards.sort(key=lambda card: (card.type != "emergency", -card.author_count, card.started_at))
        kept = cards[:MAX_TOPICS]
        return document(
            {
                "sources": self._sources,
                "left_out": len(cards) - len(kept),
                "boards": sorted({card.board for card in kept}),
                "topics": kept,
                "details": {card.topic_id: self._details[card.topic_id] for card in kept},
            }
        )

    def _card(self, topic_id: str) -> Card:
        detail, gravest = self._details[topic_id], self._gravest[topic_id]
        latest = replace(detail.event, terms=detail.history.peak_terms)
        return replace(
            card(latest), type=gravest.type, probability=gravest.probabilities[gravest.type], dormant=False
        )

"""The latest event and the past types of every live topic, whichever worker holds it."""

from collections.abc import Collection, Mapping
from datetime import datetime

from msgspec import Struct, json

from detection.messages import Event, EventType
from state.store import Changes, Store

EVENTS = "events"
LABELS = "labels"
# How many of a topic's latest changes of type are kept, after its first type.
MAX_RELABELS = 50


class Typing(Struct, gc=False):
    """A topic took this type at this time. Its first type has no reason."""

    at: datetime
    type: EventType
    reason: str | None


_decode_event = json.Decoder(Event).decode
_decode_history = json.Decoder(list[Typing]).decode


def note_type(history: list[Typing], event: Event) -> None:
    """Adds the event's type to its topic's history, if it is the first or has changed."""
    if event.relabel or not history:
        history.append(Typing(event.at, event.type, event.relabel.reason if event.relabel else None))
        del history[1:-MAX_RELABELS]


async def live_events(store: Store, topic_ids: Collection[str] | None = None) -> list[Event]:
    """As of the last checkpoint, in no order. A topic is live until it closes."""
    return [_decode_event(event) for event in (await store.read(EVENTS, topic_ids)).values()]


async def label_histories(store: Store, topic_ids: Collection[str] | None = None) -> dict[str, list[Typing]]:
    """By topic id, oldest first."""
    return {key: _decode_history(history) for key, history in (await store.read(LABELS, topic_ids)).items()}


def event_changes(events: Mapping[str, Event | None], histories: Mapping[str, list[Typing]]) -> Changes:
    """None removes a topic."""
    return {
        EVENTS: {key: json.encode(event) if event else None for key, event in events.items()},
        LABELS: {key: json.encode(histories[key]) if event else None for key, event in events.items()},
    }

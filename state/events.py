"""The latest event of every live topic, whichever worker holds it."""

from collections.abc import Collection, Mapping

from msgspec import json

from detection.messages import Event
from state.store import Changes, Store

EVENTS = "events"

_decode = json.Decoder(Event).decode


async def live_events(store: Store, topic_ids: Collection[str] | None = None) -> list[Event]:
    """As of the last checkpoint, in no order. A topic is live until it closes."""
    return [_decode(event) for event in (await store.read(EVENTS, topic_ids)).values()]


def event_changes(events: Mapping[str, Event | None]) -> Changes:
    return {EVENTS: {topic_id: event and json.encode(event) for topic_id, event in events.items()}}

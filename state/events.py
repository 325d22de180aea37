"""The latest event and the past types of every topic, whichever worker holds it.

A closed topic moves to the history, where it is listed under each day (UTC) on which it was active.
"""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, timedelta

import cramjam
from msgspec import Struct, json, msgpack

from detection.calendar import Calendar, day_number
from detection.messages import Event, EventType, utc
from state.store import Store, Writes

EVENTS = "events"
LABELS = "labels"
HISTORY = "history"
# Its fields name the days that have a list.
HISTORY_DAYS = "history:days"
# No topic is active for longer, whatever a stranger's message says.
MAX_ACTIVE_DAYS = 70
# How many of a topic's latest changes of type are kept, after its first type.
MAX_RELABELS = 50


class TypeChange(Struct, gc=False):
    """A topic took this type at this time. Its first type has no reason."""

    at: datetime
    type: EventType
    reason: str | None


class TypedTopic(Struct, gc=False):
    """A topic's last event, and its types, oldest first."""

    event: Event
    labels: list[TypeChange]


_decode_typed = json.Decoder(TypedTopic).decode
_decode_event = json.Decoder(Event).decode
_decode_history = json.Decoder(list[TypeChange]).decode


def note_type(history: list[TypeChange], event: Event) -> None:
    """Adds the event's type to its topic's history, if it is the first or has changed."""
    if event.relabel or not history:
        history.append(TypeChange(event.at, event.type, event.relabel.reason if event.relabel else None))
        del history[1:-MAX_RELABELS]


async def live_events(store: Store, topic_ids: Collection[str] | None = None) -> list[Event]:
    """As of the last checkpoint, in no order. A topic is live until it closes."""
    return [_decode_event(event) for event in (await store.read(EVENTS, topic_ids)).values()]


async def label_histories(
    store: Store, topic_ids: Collection[str] | None = None
) -> dict[str, list[TypeChange]]:
    """By topic id, oldest first."""
    return {key: _decode_history(history) for key, history in (await store.read(LABELS, topic_ids)).items()}


async def find_topic(store: Store, topic_id: str) -> TypedTopic | None:
    """Live or closed."""
    events = await live_events(store, [topic_id])
    labels = (await label_histories(store, [topic_id])).get(topic_id)
    if events and labels:
        return TypedTopic(events[0], labels)
    closed = await store.get(HISTORY, topic_id)
    return unpacked(closed) if closed else None


async def events_between(
    store: Store,
    since: datetime,
    until: datetime,
    boards: Collection[str] | None = None,
    *,
    only_incidents: bool = False,
) -> list[Event]:
    """The last event of every topic, live or closed, that was active in the span, earliest first."""

    def is_wanted(board: str, is_incident: bool) -> bool:
        return (boards is None or board in boards) and (is_incident or not only_incidents)

    # Live ones first, or one that closes between the two readings would be missed.
    events = {event.topic_id: event for event in await live_events(store)}
    first, last = (str(moment.astimezone(UTC).date()) for moment in (since, until))
    listed: dict[str, bytes] = {}
    for day in await store.fields(HISTORY_DAYS):
        if first <= day <= last:
            listed |= await store.read(day_table(day))
    wanted = [key for key, entry in listed.items() if is_wanted(*msgpack.decode(entry))]
    events |= {key: unpacked(closed).event for key, closed in (await store.read(HISTORY, wanted)).items()}
    found = [
        event
        for event in events.values()
        if is_wanted(event.board, bool(event.incident)) and event.started_at < until
        if active_until(event) > since
    ]
    return sorted(found, key=lambda event: (event.started_at, event.topic_id))


def active_until(event: Event) -> datetime:
    """The end of its last day with posts or, if that is later, of its incident."""
    series, incident = event.series, event.incident
    days = max((day for day, power in enumerate(series.values, 1) if power > 0), default=1)
    day = day_number(series.first_day) + days
    try:
        end = utc(Calendar(series.timezone).start(day))
    except (ValueError, LookupError, OverflowError, OSError):
        # Anyone may write topic messages, with any zone and day.
        end = event.at
    if incident and incident.is_ongoing:
        return max(end, event.at + timedelta(days=1))
    return max([end, *(step.at for step in (incident.steps if incident else ()) if step.cause != "person")])


def active_days(event: Event) -> list[date]:
    first, last = event.started_at.astimezone(UTC).date(), active_until(event).astimezone(UTC).date()
    return [first + timedelta(days) for days in range(min(max((last - first).days, 0), MAX_ACTIVE_DAYS) + 1)]


def day_table(day: date | str) -> str:
    return f"{HISTORY}:{day}"


def packed(topic: TypedTopic) -> bytes:
    return bytes(cramjam.zstd.compress(json.encode(topic), level=3))


def unpacked(closed: bytes) -> TypedTopic:
    return _decode_typed(cramjam.zstd.decompress(closed))


def event_changes(events: Mapping[str, Event | None], histories: Mapping[str, list[TypeChange]]) -> Writes:
    """None removes a topic."""
    return {
        EVENTS: {key: json.encode(event) if event else None for key, event in events.items()},
        LABELS: {key: json.encode(histories[key]) if event else None for key, event in events.items()},
    }

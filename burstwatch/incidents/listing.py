"""Incidents as people see them: one entry for all boards, read from the store."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from detection.incidents.grouping import TOGETHER, grouped, joint_state, opening_of
from detection.incidents.life import TRANSITIONS
from detection.incidents.mutes import covers
from detection.messages import Event, Incident, IncidentState, Step, utc
from detection.records import Action, Mute
from state.events import events_between, find_topic, live_events
from state.store import Store

ANSWERS: tuple[Action, ...] = ("acknowledge", "dismiss", "resolve", "reopen")


class IncidentTopic(Struct, gc=False):
    """An incident's topic on one board."""

    topic_id: str
    board: str
    state: IncidentState
    headline: str
    post_count: int


class IncidentEntry(Struct, kw_only=True):
    """`id` and `headline` are those of its first topic, and `actions` are what a person can do now."""

    id: str
    state: IncidentState
    opened_at: datetime
    headline: str
    boards: list[str]
    post_count: int
    is_muted: bool
    actions: list[Action]
    steps: list[Step]
    topics: list[IncidentTopic]


def entry_of(events: Sequence[Event], mutes: Sequence[Mute]) -> IncidentEntry:
    incidents = [(event, event.incident) for event in events if event.incident]
    parts = [
        IncidentTopic(its.topic_id, its.board, incident.state, its.headline, its.post_count)
        for its, incident in incidents
    ]
    state = joint_state([part.state for part in parts])
    return IncidentEntry(
        id=events[0].topic_id,
        state=state,
        opened_at=opening_of(events[0]).at,
        headline=events[0].headline,
        boards=list(dict.fromkeys(event.board for event in events)),
        post_count=sum(event.post_count for event in events),
        is_muted=all(any(covers(mute, event) for mute in mutes) for event in events),
        actions=[action for action in ANSWERS if action in TRANSITIONS[state] and changed_by(events, action)],
        steps=_steps([incident for _, incident in incidents]),
        topics=parts,
    )


def changed_by(events: Sequence[Event], action: Action) -> list[Event]:
    """The events whose incident the action would change."""
    live = (event for event in events if event.change != "closed")
    return [event for event in live if event.incident and action in TRANSITIONS[event.incident.state]]


async def recent_incidents(store: Store, now: float, days: float) -> list[list[Event]]:
    """Those whose topics are live, or were active in the last days. Ongoing first, then the newest."""
    since, until = utc(now) - timedelta(days), utc(now) + timedelta(1)
    recent = [*await events_between(store, since, until, only_incidents=True), *await live_events(store)]
    wanted = {event.topic_id: event for event in recent if event.incident}
    # An incident's topics on other boards may have ended before the period, and still belong to it.
    earliest = min((opening_of(event).at for event in wanted.values()), default=since) - TOGETHER
    earlier = await events_between(store, earliest, since, only_incidents=True) if earliest < since else []
    groups = grouped(({event.topic_id: event for event in earlier} | wanted).values())
    groups = [group for group in reversed(groups) if any(event.topic_id in wanted for event in group)]
    return sorted(
        groups, key=lambda group: not any(its.incident and its.incident.is_ongoing for its in group)
    )


async def find_incident(store: Store, topic_id: str) -> list[Event]:
    """The last events of all its topics, given the id of any. Empty if that topic has no incident."""
    found = await find_topic(store, topic_id)
    if not (found and found.event.incident):
        return []
    at = found.event.incident.opened_at
    near = await events_between(store, at - 2 * TOGETHER, at + 2 * TOGETHER, only_incidents=True)
    groups = grouped(({event.topic_id: event for event in near} | {topic_id: found.event}).values())
    return next(group for group in groups if any(event.topic_id == topic_id for event in group))


def _steps(incidents: Sequence[Incident]) -> list[Step]:
    """A decision for several boards is one step."""
    if len(incidents) == 1:
        return incidents[0].steps
    steps = {(step.at, step.kind, step.by): step for incident in incidents for step in incident.steps}
    in_order = sorted(steps.values(), key=lambda step: step.at)
    return [replace(step, number=number) for number, step in enumerate(in_order, 1)]

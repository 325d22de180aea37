"""An incident's life. Every transition is in one table, and a signal that it does not list changes nothing.

open ──▶ acknowledged ──▶ resolved or dismissed ──▶ open again
"""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from detection.messages import Incident, IncidentState, Step, StepCause, StepKind, TopicTerm
from detection.records import Action

# The reports have stopped, people say that it is fixed, it is far larger than when it paged,
# reports have come back, or its topic closes.
Finding = Literal["quiet", "fixed", "grown", "back", "closed"]
Signal = Action | Finding

MAX_STEPS = 20

TRANSITIONS: dict[IncidentState, dict[Signal, tuple[IncidentState, StepKind]]] = {
    "open": {
        "acknowledge": ("acknowledged", "acknowledged"),
        "dismiss": ("dismissed", "dismissed"),
        "resolve": ("resolved", "resolved"),
        "mute": ("open", "muted"),
        "unmute": ("open", "unmuted"),
        "grown": ("open", "escalated"),
        "quiet": ("resolved", "resolved"),
        "fixed": ("resolved", "resolved"),
        "closed": ("resolved", "resolved"),
    },
    "acknowledged": {
        "dismiss": ("dismissed", "dismissed"),
        "resolve": ("resolved", "resolved"),
        "mute": ("acknowledged", "muted"),
        "unmute": ("acknowledged", "unmuted"),
        "quiet": ("resolved", "resolved"),
        "fixed": ("resolved", "resolved"),
        "closed": ("resolved", "resolved"),
    },
    "resolved": {
        # Often nobody looks until the all-clear has gone out.
        "dismiss": ("dismissed", "dismissed"),
        "reopen": ("open", "reopened"),
        "back": ("open", "reopened"),
    },
    "dismissed": {
        "reopen": ("open", "reopened"),
        # A person may be wrong too, or real trouble may join the false alarm's topic.
        "grown": ("open", "reopened"),
    },
}

_CAUSES: dict[Signal, StepCause] = {
    "quiet": "quiet",
    "fixed": "fixed",
    "grown": "reports",
    "back": "reports",
    "closed": "closed",
}


def opened(at: datetime, terms: list[TopicTerm], post_ids: list[str]) -> Incident:
    step = Step(number=1, kind="opened", cause="reports", at=at)
    return Incident(state="open", opened_at=at, steps=[step], terms=terms, post_ids=post_ids)


def after(
    incident: Incident,
    signal: Signal,
    at: datetime,
    by: str = "",
    note: str = "",
    until: datetime | None = None,
) -> Incident | None:
    """None if nothing changes."""
    if signal not in TRANSITIONS[incident.state]:
        return None
    state, kind = TRANSITIONS[incident.state][signal]
    number, cause = incident.steps[-1].number + 1, _CAUSES.get(signal, "person")
    step = Step(number=number, kind=kind, cause=cause, at=at, by=by, note=note, until=until)
    # A decision that is sent twice, as after a lost reply, counts once.
    if cause == "person" and any(replace(earlier, number=number) == step for earlier in incident.steps):
        return None
    return replace(incident, state=state, steps=[*incident.steps, step][-MAX_STEPS:])


def verdict(incident: Incident) -> bool | None:
    """Whether it was real, by the last word that a person has said of it. None if nobody has."""
    kinds = (step.kind for step in reversed(incident.steps) if step.cause == "person")
    return next((kind != "dismissed" for kind in kinds if kind not in ("muted", "unmuted")), None)

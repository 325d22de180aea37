"""What every view shows: the incidents that go on, and each reason why a board may only seem quiet."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from burstwatch.incidents.listing import IncidentEntry, entry_of
from burstwatch.web.cards import Card, by_urgency, card
from detection.incidents.grouping import grouped
from detection.incidents.mutes import covers
from detection.messages import utc
from detection.records import DAY, Mute
from state.boards import board_names, stale_boards
from state.events import live_events
from state.health import (
    REPORTED_SECONDS,
    BoardHealth,
    SourceReport,
    read_board_health,
    read_source_reports,
    read_unwatched,
)
from state.mutes import read_mutes
from state.store import Store


class Notice(Struct, kw_only=True):
    """`since` is a source's last answer, or a silent board's last post."""

    kind: Literal["failing", "unpolled", "silent", "catching_up", "behind"]
    source: str | None = None
    boards: list[str]
    since: datetime | None = None
    error: str | None = None


class Status(Struct):
    boards: list[str]
    notices: list[Notice]
    # Those that go on. The unanswered come first, and then the newest.
    incidents: list[IncidentEntry]
    # Emergencies that nobody has answered or muted.
    new_count: int
    # Boards whose source has been removed.
    unwatched: list[str]


class Live(NamedTuple):
    status: Status
    cards: list[Card]
    stale_boards: list[str]
    mutes: list[Mute]
    # It changes with the state of a topic, an incident or a board, but not with each post.
    version: int


async def read_live(store: Store, configured: Sequence[Mute], now: float) -> Live:
    events, boards = await live_events(store), await board_names(store)
    mutes, stale = [*configured, *await read_mutes(store, now)], await stale_boards(store, boards, now)
    notices = list(
        _notices(await read_source_reports(store), await read_board_health(store), boards, stale, now)
    )
    entries = [entry_of(group, mutes) for group in reversed(grouped(events))]
    ongoing = [entry for entry in entries if entry.state in ("open", "acknowledged")]
    ongoing.sort(key=lambda entry: not _is_new(entry))
    # The classifier may type a topic as an emergency for which the detector has opened no incident.
    without_incident = [
        event
        for event in events
        if event.type == "emergency" and event.change != "dormant" and not event.incident
        if not any(covers(mute, event) for mute in mutes)
    ]
    cards = by_urgency(map(card, events))
    states = frozenset((its.topic_id, its.type, its.state, its.dormant) for its in cards)
    version = hash((states, *boards, *((its.kind, *its.boards) for its in notices)))
    new_count = sum(map(_is_new, ongoing)) + len(without_incident)
    status = Status(boards, notices, ongoing, new_count, sorted(await read_unwatched(store)))
    return Live(status, cards, sorted(stale), mutes, version)


def _is_new(entry: IncidentEntry) -> bool:
    return entry.state == "open" and not entry.is_muted


def _notices(
    sources: Mapping[str, SourceReport],
    health: Mapping[str, BoardHealth],
    boards: Collection[str],
    stale: set[str],
    now: float,
) -> Iterator[Notice]:
    """The notices of sources, and then those of the boards that no source's notice has named."""
    known, named = set(boards), set[str]()
    for name, report in sorted(sources.items()):
        since = utc(report.answered_at) if report.answered_at else None
        if report.reported_at < now - REPORTED_SECONDS:
            if report.reported_at > now - DAY or not known.isdisjoint(report.boards):
                yield Notice(kind="unpolled", source=name, boards=report.boards, since=since)
        elif report.state != "current":
            yield Notice(
                kind=report.state, source=name, boards=report.boards, since=since, error=report.error
            )
        elif not stale.isdisjoint(report.boards):
            yield Notice(kind="failing", source=name, boards=report.boards, since=since)
        else:
            continue
        named.update(report.boards)
    for board in sorted(stale - named):
        yield Notice(kind="unpolled", boards=[board])
    for board in sorted(health.keys() & known - named - stale):
        if (its := health[board]).state == "silent":
            yield Notice(kind="silent", boards=[board], since=utc(its.last_post_at or 0.0))
        elif its.state != "current":
            yield Notice(kind="behind" if its.state == "behind" else "catching_up", boards=[board])

"""What people decide, for the API and the command line. Each decision is a record in the log of posts."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from burstwatch.incidents.listing import IncidentEntry, changed_by, entry_of, find_incident, recent_incidents
from detection.errors import BurstwatchError
from detection.incidents.life import TRANSITIONS
from detection.incidents.mutes import covers, matches, mute_id
from detection.messages import Event, utc
from detection.records import DAY, HOUR, MAX_MUTE_DAYS, Action, Decision, Mute, Note, Record, Words
from state.boards import board_names
from state.events import live_events
from state.mutes import MAX_MUTES, read_mutes
from state.store import Store
from streams.codec import MAX_NAME_LENGTH

# How long to wait for a decision to show in the store, which it does after the next checkpoint.
STORED_SECONDS = 8.0
# A notification goes out before its topic is stored, so an id may be unknown for this long.
FOUND_SECONDS = 4.0
POLL_SECONDS = 0.2
SEND_SECONDS = 10.0

_UNITS = {"m": 60.0, "h": HOUR, "d": DAY, "w": 7 * DAY}

Shape = TypeVar("Shape", bound=Struct)
Send = Callable[[Sequence[Record]], Awaitable[None]]


class Invalid(BurstwatchError):
    """The request makes no sense."""


class Unsent(BurstwatchError):
    """The log did not confirm the record. Try again."""


class Unknown(BurstwatchError):
    """No incident, topic, board or mute has this name."""


class Refused(BurstwatchError):
    """The present state does not allow it."""


class Remark(Struct, kw_only=True, forbid_unknown_fields=True):
    by: Words = ""
    note: Note = ""


class MuteRequest(Remark, kw_only=True):
    """For a topic, a board, a term, or a term on a board."""

    duration: Words
    topic_id: Words = ""
    board: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] = ""
    term: Words = ""


class MuteEntry(Struct, kw_only=True):
    id: str
    board: str
    term: str
    topic_ids: list[str]
    at: datetime
    until: datetime
    by: str
    note: str


class Decided(NamedTuple):
    entry: IncidentEntry | MuteEntry
    # False if the record is in the log, but no worker has stored its effect yet.
    is_stored: bool


class Decisions:
    def __init__(self, store: Store, send: Send, configured: Sequence[Mute] = ()) -> None:
        """`configured` are the mutes of the settings."""
        self._store = store
        self._send = send
        self._configured = configured

    async def incidents(self, days: float) -> list[IncidentEntry]:
        mutes = await self._all_mutes()
        return [entry_of(events, mutes) for events in await recent_incidents(self._store, time.time(), days)]

    async def incident(self, topic_id: str) -> IncidentEntry:
        return entry_of(await self._find(topic_id), await self._all_mutes())

    async def decide(self, topic_id: str, action: Action, remark: Remark) -> Decided:
        """For all the incident's boards. Asking for the state that it has changes nothing."""
        events = await self._find(topic_id, FOUND_SECONDS)
        entry = entry_of(events, await self._all_mutes())
        if action not in entry.actions:
            if (action, entry.state) in _OUTCOMES:
                return Decided(entry, True)
            is_closed = action in TRANSITIONS[entry.state]
            raise Refused(
                f"cannot {action} it: {'its topic has closed' if is_closed else f'it is {entry.state}'}"
            )
        now, changing = time.time(), changed_by(events, action)
        await self._log(
            [Decision(its.board, its.topic_id, action, now, remark.by, remark.note) for its in changing]
        )

        async def is_stored() -> bool:
            found = await live_events(self._store, [event.topic_id for event in changing])
            return all(its.incident and utc(now) in (step.at for step in its.incident.steps) for its in found)

        has_come = await _poll_until(STORED_SECONDS, is_stored)
        return Decided(await self.incident(topic_id), has_come)

    async def mutes(self) -> list[MuteEntry]:
        return list(map(_mute_entry, await read_mutes(self._store, time.time())))

    async def mute(self, request: MuteRequest) -> Decided:
        seconds, term = _seconds(request.duration), request.term.strip()
        if bool(request.topic_id) == bool(request.board or term) or (request.term and not term):
            raise Invalid("name what to mute: a topic, a board, a term, or a term on a board")
        if request.board and not any(
            matches(board, request.board) for board in await board_names(self._store)
        ):
            raise Unknown(f"there is no board {request.board!r}")
        now = time.time()
        mute = Mute(
            board=request.board or "*",
            term=term,
            topic_ids=await self._topics_of(request.topic_id) if request.topic_id else [],
            at=now,
            until=now + seconds,
            by=request.by,
            note=request.note,
        )
        if len(await read_mutes(self._store, now)) >= MAX_MUTES:
            raise Refused(f"there are {MAX_MUTES:,} mutes already; lift some")
        return await self._record(mute, "mute", [])

    async def lift(self, key: str, remark: Remark) -> Decided:
        now = time.time()
        mutes = {mute_id(mute): mute for mute in await read_mutes(self._store, now)}
        if key not in mutes:
            raise Unknown(f"there is no mute {key!r}; it may have ended")
        lifted = replace(mutes.pop(key), at=now, until=now, by=remark.by, note=remark.note)
        return await self._record(lifted, "unmute", [*mutes.values(), *self._configured])

    async def _record(self, mute: Mute, action: Action, others: Sequence[Mute]) -> Decided:
        """Logs the mute, and a step for each ongoing incident that it covers and `others` do not."""
        until = mute.until if action == "mute" else None
        decisions = [
            Decision(event.board, event.topic_id, action, mute.at, mute.by, mute.note, until)
            for event in changed_by(await live_events(self._store), action)
            if covers(mute, event) and not any(covers(other, event) for other in others)
        ]
        await self._log([mute, *decisions])

        async def is_stored() -> bool:
            found = [its for its in await read_mutes(self._store, mute.at) if mute_id(its) == mute_id(mute)]
            return found == ([mute] if until else [])

        return Decided(_mute_entry(mute), await _poll_until(STORED_SECONDS, is_stored))

    async def _log(self, records: Sequence[Record]) -> None:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await self._send(records)
        except TimeoutError:
            raise Unsent(f"Kafka has not confirmed it within {SEND_SECONDS:g} seconds; try again") from None

    async def _topics_of(self, topic_id: str) -> list[str]:
        async def is_live() -> bool:
            return bool(await live_events(self._store, [topic_id]))

        if not await _poll_until(FOUND_SECONDS, is_live):
            raise Unknown(f"no live topic has the id {topic_id!r}")
        return [event.topic_id for event in await find_incident(self._store, topic_id)] or [topic_id]

    async def _find(self, topic_id: str, wait_seconds: float = 0.0) -> list[Event]:
        events: list[Event] = []

        async def is_found() -> bool:
            events[:] = await find_incident(self._store, topic_id)
            return bool(events)

        if not await _poll_until(wait_seconds, is_found):
            raise Unknown(f"no incident has the id {topic_id!r}")
        return events

    async def _all_mutes(self) -> list[Mute]:
        return [*self._configured, *await read_mutes(self._store, time.time())]


def parsed(fields: Mapping[str, str], shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(msgspec.json.encode(fields), type=shape)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise Invalid(str(error).replace("`$.", "`")) from None


# Each action with the state that it leads to.
_OUTCOMES = {(action, state) for row in TRANSITIONS.values() for action, (state, _) in row.items()}


def _mute_entry(mute: Mute) -> MuteEntry:
    times: dict[str, Any] = {"at": utc(mute.at), "until": utc(mute.until)}
    return MuteEntry(id=mute_id(mute), **msgspec.structs.asdict(mute) | times)


def _seconds(duration: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", duration.strip().lower())
    seconds = float(match[1]) * _UNITS[match[2]] if match else 0.0
    if not 1 <= seconds <= MAX_MUTE_DAYS * DAY:
        raise Invalid(f"{duration!r} is not a time such as 30m, 2h, 3d or 1w, of up to {MAX_MUTE_DAYS} days")
    return seconds


async def _poll_until(seconds: float, holds: Callable[[], Awaitable[bool]]) -> bool:
    deadline = time.monotonic() + seconds
    while not await holds():
        if time.monotonic() >= deadline:
            return False
        await asyncio.sleep(POLL_SECONDS)
    return True

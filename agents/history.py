"""The closed topics of one partition: how long they stay, how many, and what `forget` does to them."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from datetime import date
from functools import partial

from msgspec import Struct, msgpack
from msgspec.structs import replace

from detection.messages import Event
from detection.records import DAY, HOUR
from detection.settings import BoardSettings
from state.events import HISTORY, HISTORY_DAYS, TypedTopic, active_days, day_table, packed, unpacked
from state.store import Store
from state.write_buffer import WriteBuffer

# Past either bound the oldest are dropped, and incidents only after all other topics.
MAX_OF_A_BOARD = 10_000
MAX_OF_A_PARTITION = 100_000
# This share is dropped beyond the excess, so that the next topics need no sorting.
SLACK = 0.01

Edit = Callable[[WriteBuffer], Awaitable[None]]


class ClosedTopic(Struct, gc=False, array_like=True):
    board: str
    # By the wall clock, so that the topics of imported old posts do not expire at once.
    closed_at: float
    is_incident: bool
    days: list[date]


class History:
    """It changes the store by edits, which the classifier's checkpoint makes in their order."""

    def __init__(self, partition: int, store: Store, settings_of: Callable[[str], BoardSettings]) -> None:
        self._table = f"classifier:{partition}:history"
        self._store = store
        self._settings_of = settings_of
        self._entries: dict[str, ClosedTopic] = {}
        self._of_board: defaultdict[str, dict[str, ClosedTopic]] = defaultdict(dict)
        self._edits: list[Edit] = []
        self._expired_at = 0.0

    async def load(self) -> None:
        for key, stored in (await self._store.read(self._table)).items():
            self._list(key, msgpack.decode(stored, type=ClosedTopic))

    def add(self, topic: TypedTopic, now: float) -> None:
        event = topic.event
        if not self._settings_of(event.board).history_days:
            return
        if event.topic_id in self._entries:
            self._drop([event.topic_id])
        entry = ClosedTopic(
            event.board, max(now, event.at.timestamp()), bool(event.incident), active_days(event)
        )
        self._list(event.topic_id, entry)
        self._edits.append(partial(self._put, event.topic_id, entry, packed(topic)))
        for entries, most in (
            (self._of_board[event.board], MAX_OF_A_BOARD),
            (self._entries, MAX_OF_A_PARTITION),
        ):
            if len(entries) > most:
                ranked = sorted((its.is_incident, its.closed_at, key) for key, its in entries.items())
                self._drop([key for *_, key in ranked[: len(entries) - most + int(SLACK * most)]])

    def forget(self, board: str, author: str) -> None:
        keys = list(self._of_board.get(board, ()))
        if author:
            self._edits.append(partial(_scrub, keys, author))
        else:
            self._drop(keys)

    def take_edits(self) -> list[Edit]:
        edits, self._edits = self._edits, []
        return edits

    async def expire(self, now: float) -> None:
        """Writes to the store directly, since a partition that gets no message makes no checkpoint."""
        if abs(now - self._expired_at) < HOUR:
            return
        expired: dict[str, ClosedTopic] = {}
        for board, entries in self._of_board.items():
            oldest = now - self._settings_of(board).history_days * DAY
            expired |= {key: entry for key, entry in entries.items() if entry.closed_at < oldest}
        if expired:
            buffer = WriteBuffer(self._store)
            await self._remove(expired, buffer)
            await self._store.write(buffer.changes)
            # The next checkpoint deletes them again, in case an edit that it has yet to make adds one.
            self._drop(list(expired))
        self._expired_at = now

    def _list(self, key: str, entry: ClosedTopic) -> None:
        self._entries[key] = self._of_board[entry.board][key] = entry

    def _drop(self, keys: list[str]) -> None:
        dropped = {key: self._entries.pop(key) for key in keys}
        for key, entry in dropped.items():
            del self._of_board[entry.board][key]
            if not self._of_board[entry.board]:
                del self._of_board[entry.board]
        self._edits.append(partial(self._remove, dropped))

    async def _put(self, key: str, entry: ClosedTopic, topic: bytes, buffer: WriteBuffer) -> None:
        buffer.put(self._table, {key: msgpack.encode(entry)})
        buffer.put(HISTORY, {key: topic})
        for day in entry.days:
            buffer.put(HISTORY_DAYS, {str(day): b""})
            buffer.put(day_table(day), {key: msgpack.encode((entry.board, entry.is_incident))})

    async def _remove(self, entries: dict[str, ClosedTopic], buffer: WriteBuffer) -> None:
        for key, entry in entries.items():
            for table in self._table, HISTORY, *map(day_table, entry.days):
                buffer.put(table, {key: None})


async def _scrub(keys: list[str], author: str, buffer: WriteBuffer) -> None:
    for key, closed in (await buffer.read(HISTORY, keys)).items():
        topic = unpacked(closed)
        if (event := without(topic.event, author)) != topic.event:
            buffer.put(HISTORY, {key: packed(TypedTopic(event, topic.labels))})


def without(event: Event, author: str) -> Event:
    """If the headline may be the author's own sentence, the terms stand in for it."""
    evidence = [post for post in event.evidence if post.author != author]
    community = event.community and replace(
        event.community, authors=[name for name in event.community.authors if name != author]
    )
    # Only the detector knows who wrote a headline, and it has let go of a closed topic.
    may_be_theirs = len(evidence) < len(event.evidence) or (
        event.change == "closed" and not _cites_headline(event)
    )
    headline = ", ".join(term.term for term in event.terms) if may_be_theirs else event.headline
    theirs = {post.post_id for post in event.evidence if post.author == author}
    incident = event.incident and replace(
        event.incident, post_ids=[post_id for post_id in event.incident.post_ids if post_id not in theirs]
    )
    return replace(event, evidence=evidence, community=community, headline=headline, incident=incident)


def names_author(event: Event, author: str) -> bool:
    members = event.community.authors if event.community else []
    return author in members or any(post.author == author for post in event.evidence)


def _cites_headline(event: Event) -> bool:
    """Whether the post that gave the headline is among the evidence."""
    headline = event.headline.removesuffix("…")
    return any(headline in " ".join(post.excerpt.split()) for post in event.evidence)

"""The burst agent: posts in, bursty terms and topics out."""

import logging
import time
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter

from msgspec import msgpack

from agents import metrics, wall_clock
from agents.catching_up import CatchingUp
from agents.processor import PendingChanges, Processor
from agents.residence import Residence
from detection.detector import Detector
from detection.messages import BurstyTerm, Topic
from detection.records import DAY, Forget, Post, Record, Tick
from state.boards import BOARDS, FRESHNESS, Listed, snapshot_changes, stale_boards
from state.store import Changes, Store
from streams.broker import Batch, Broker, Outbox
from streams.codec import InvalidRecord, encode_record
from streams.topics import POSTS, TERMS, TOPICS, Forgotten

log = logging.getLogger(__name__)

# A shorter pause may be a gap in a backlog, whose next posts a tick would make late.
SILENCE_SECONDS = 30
# At midnight all boards are due, and each must be in memory for its tick.
MAX_TICKS_A_SECOND = 20

_board = attrgetter("board")


class BurstProcessor(Processor[Record]):
    def __init__(self, partition: int, detector: Detector, broker: Broker, store: Store, ticks: bool) -> None:
        self.listed: dict[str, Listed] = {}
        self._detector = detector
        self._residence = Residence(detector, store)
        self._partition = partition
        self._table = f"burst:{partition}"
        self._home = broker.home
        self._store = store
        self._ticks = ticks
        self._catching_up = CatchingUp(store, lambda board: broker.home(board) == partition)

    @property
    def sheddable_bytes(self) -> int:
        return self._residence.quiet_bytes

    async def load(self) -> None:
        stored = await self._store.read(self._table)
        self.listed = {board: msgpack.decode(entry, type=Listed) for board, entry in stored.items()}
        self._detector.released.update(self.listed)
        # Settings that do not suit the stored state should stop the start, and not a later post.
        by_zone = {
            (entry.timezone, self._detector.settings_of(board).timezone): board
            for board, entry in self.listed.items()
        }
        await self._residence.bring_in(by_zone.values())

    async def load_for(self, batch: Batch[Record]) -> bool:
        return bool(self._detector.released) and await self._residence.bring_in(map(_board, batch.records))

    async def process(self, batch: Batch[Record]) -> Outbox:
        last_arrivals = dict(zip(map(_board, batch.records), batch.arrivals, strict=True))
        away = {board for board in last_arrivals if self._home(board) != self._partition}
        strays = _take_out(batch, away)
        kinds = list(map(type, batch.records))
        terms: list[BurstyTerm] = []
        topics: list[Topic | Forgotten] = []
        for start, stop in _runs(kinds):
            output = self._detector.process(batch.records[start:stop])
            terms += output.terms
            topics += output.topics
            if isinstance(last := batch.records[stop - 1], Forget):
                topics.append(Forgotten(board=last.board, change="forgotten", author=last.author))
                if not last.author:
                    place = f"{batch.source}:{batch.partition}, offset {batch.offsets[stop - 1]}"
                    log.warning("erased the whole board %r, as asked at %s", last.board, place)
            for index, reason in output.rejected:
                label, _, detail = reason.partition(": ")
                payload = encode_record(batch.records[start + index])
                batch.set_aside(InvalidRecord(label, detail), batch.offsets[start + index], payload)
            if not batch.rebuilding:
                metrics.duplicate_posts.inc(output.duplicates)
                metrics.late_posts.inc(output.late)
                metrics.evictions.inc(output.evicted)
        for board, arrived in last_arrivals.items():
            if board not in away:
                self._note(board, time.time() if batch.arrivals_are_claims else arrived)
        if not batch.rebuilding:
            metrics.posts.inc(kinds.count(Post))
            metrics.forwarded_posts.inc(len(strays))
        return {POSTS: strays, TERMS: terms, TOPICS: topics}

    async def caught_up(self, now: float) -> Outbox:
        present = wall_clock.present(now)
        if present.is_certain:
            for entry in self.listed.values():
                # A delay that was noted while the wall clock was ahead would hold ticks back for that long.
                if now - entry.behind < entry.clock:
                    entry.behind = max(now - entry.clock, 0.0)
        if self._ticks:
            await self._catching_up.record(self.listed, present)
        if not present.is_certain:
            return {POSTS: []}
        due = [
            board
            for board, entry in self.listed.items()
            if self._ticks and now - entry.behind > max(entry.due, entry.clock + SILENCE_SECONDS)
        ]
        stale = await stale_boards(self._store, due, now)
        times = {board: now - self.listed[board].behind for board in due}
        ticks = [
            Tick(board, at)
            for board, at in times.items()
            if board not in stale or self._has_expired(board, at)
        ]
        return {POSTS: ticks[:MAX_TICKS_A_SECOND]}

    def snapshot(self) -> PendingChanges:
        snapshots = self._detector.snapshots()
        self._residence.snapshot_taken()
        entries: dict[str, bytes | None] = {}
        for snapshot in snapshots:
            if entry := self.listed.get(snapshot.board):
                entry.stored_bytes = len(snapshot.working)
            entries[snapshot.board] = msgpack.encode(entry) if entry else None

        async def changes() -> Changes:
            changes: Changes = {
                self._table: entries,
                BOARDS: {board: entry and b"" for board, entry in entries.items()},
                FRESHNESS: {board: None for board, entry in entries.items() if entry is None},
            }
            for snapshot in snapshots:
                changes |= await snapshot_changes(self._store, snapshot)
            return changes

        return changes

    def stored(self) -> None:
        self._residence.snapshot_stored()

    def shed(self, excess_bytes: int) -> None:
        self._residence.shed(excess_bytes)

    def _has_expired(self, board: str, at: float) -> bool:
        """A source that never comes back must not keep its boards' posts for ever."""
        return at - self.listed[board].clock > (self._detector.settings_of(board).retention_days + 1) * DAY

    def _note(self, name: str, arrived: float) -> None:
        self._residence.changed(name)
        self._catching_up.note(name, self._detector.boards.get(name))
        if (board := self._detector.boards.get(name)) is None:
            self.listed.pop(name, None)
            return
        entry = self.listed.get(name) or self.listed.setdefault(name, Listed(board.ledger.settings.timezone))
        if entry.clock != (clock := board.clock):
            entry.clock, entry.behind = clock, max(arrived - clock, 0.0)
        entry.due = board.next_due


def _take_out(batch: Batch[Record], boards: set[str]) -> list[Record]:
    """Removes the records of these boards from the batch, and returns them in their order."""
    if not boards:
        return []
    taken = [record for record in batch.records if record.board in boards]
    kept = [index for index, record in enumerate(batch.records) if record.board not in boards]
    batch.records = [batch.records[index] for index in kept]
    batch.offsets = [batch.offsets[index] for index in kept]
    batch.arrivals = [batch.arrivals[index] for index in kept]
    return taken


def _runs(kinds: list[type[Record]]) -> Iterator[tuple[int, int]]:
    """Slices that end at each Forget, so that the classifier hears of it in its place among the topics."""
    cuts = [index for index, kind in enumerate(kinds, 1) if kind is Forget] if Forget in kinds else []
    return pairwise(sorted({0, *cuts, len(kinds)}))

"""The burst agent: posts in, bursty terms and topics out."""

from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter

from msgspec import msgpack

from agents import metrics
from agents.agent import PendingChanges, Processor
from detection.detector import Detector
from detection.messages import BurstyTerm, Topic
from detection.records import Forget, Post, Record, Tick
from state.boards import BOARDS, FRESHNESS, read_working, snapshot_changes, stale_boards
from state.store import Changes, Store
from streams.broker import Batch, Broker, Outbox
from streams.codec import InvalidRecord, encode_record
from streams.topics import POSTS, TERMS, TOPICS, Forgotten


class BurstProcessor(Processor[Record]):
    def __init__(self, partition: int, detector: Detector, broker: Broker, store: Store, ticks: bool) -> None:
        self.detector = detector
        # The size of each board's working state at its last checkpoint.
        self.stored_bytes: dict[str, int] = {}
        self._partition = partition
        self._table = f"burst:{partition}"
        self._home = broker.home
        self._store = store
        self._ticks = ticks
        # How far each board's clock was behind the wall clock when it last moved. Ticks keep that distance.
        self._behind: dict[str, float] = {}

    async def load(self) -> None:
        for board, behind in (await self._store.read(self._table)).items():
            if working := await read_working(self._store, board):
                self.detector.restore(board, working)
                self.stored_bytes[board] = len(working)
                self._behind[board] = msgpack.decode(behind)

    async def process(self, batch: Batch[Record]) -> Outbox:
        last_arrivals = dict(zip(map(attrgetter("board"), batch.records), batch.arrivals, strict=True))
        away = {board for board in last_arrivals if self._home(board) != self._partition}
        strays = _take_out(batch, away)
        clocks = {board: self._clock(board) for board in last_arrivals.keys() - away}
        kinds = list(map(type, batch.records))
        terms: list[BurstyTerm] = []
        topics: list[Topic | Forgotten] = []
        for start, stop in _runs(kinds):
            output = self.detector.process(batch.records[start:stop])
            terms += output.terms
            topics += output.topics
            if isinstance(last := batch.records[stop - 1], Forget):
                topics.append(Forgotten(board=last.board, change="forgotten", author=last.author))
            for index, reason in output.rejected:
                label, _, detail = reason.partition(": ")
                payload = encode_record(batch.records[start + index])
                batch.set_aside(InvalidRecord(label, detail), batch.offsets[start + index], payload)
            if not batch.rebuilding:
                metrics.duplicate_posts.inc(output.duplicates)
                metrics.late_posts.inc(output.late)
                metrics.evictions.inc(output.evicted)
        self._note_clocks(clocks, last_arrivals)
        if not batch.rebuilding:
            metrics.posts.inc(kinds.count(Post))
            metrics.forwarded_posts.inc(len(strays))
        return {POSTS: strays, TERMS: terms, TOPICS: topics}

    async def caught_up(self, now: float) -> Outbox:
        boards = self.detector.boards
        due = {
            board: now - behind
            for board, behind in self._behind.items()
            if self._ticks and boards[board].next_due <= now - behind
        }
        stale = await stale_boards(self._store, due, now)
        return {POSTS: [Tick(board, at) for board, at in due.items() if board not in stale]}

    def snapshot(self) -> PendingChanges:
        snapshots = list(self.detector.snapshots())
        listed: dict[str, bytes | None] = {}
        for snapshot in snapshots:
            if snapshot.working:
                listed[snapshot.board] = msgpack.encode(self._behind.get(snapshot.board, 0.0))
                self.stored_bytes[snapshot.board] = len(snapshot.working)
            else:
                listed[snapshot.board] = None
                self.stored_bytes.pop(snapshot.board, None)

        async def changes() -> Changes:
            gone = [board for board, behind in listed.items() if behind is None]
            changes: Changes = {self._table: listed, BOARDS: listed, FRESHNESS: dict.fromkeys(gone)}
            for snapshot in snapshots:
                changes |= await snapshot_changes(self._store, snapshot)
            return changes

        return changes

    def _clock(self, board: str) -> float | None:
        return self.detector.boards[board].clock if board in self.detector.boards else None

    def _note_clocks(self, earlier: dict[str, float | None], last_arrivals: dict[str, float]) -> None:
        for board, before in earlier.items():
            if (clock := self._clock(board)) is None:
                self._behind.pop(board, None)
            elif clock != before:
                self._behind[board] = max(last_arrivals[board] - clock, 0.0)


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

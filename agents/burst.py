"""The burst agent: posts in, bursty terms, topics and mentions out."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from math import inf
from operator import attrgetter

from msgspec import msgpack

from agents import metrics, wall_clock
from agents.board_cache import GROUP_BYTES, BoardCache
from agents.catching_up import CatchingUp
from agents.processor import PendingWrites, Processor
from detection.detector import Detector
from detection.jit.keys import name_key
from detection.messages import BurstyTerm, Mention, Topic
from detection.output import Output
from detection.records import DAY, Decision, Forget, Mute, Post, Record, Tick
from state.boards import BOARDS, FRESHNESS, BoardListing, listed_table, stale_boards, write_snapshot
from state.health import BOARD_HEALTH, UNWATCHED
from state.mutes import write_mutes
from state.store import Store, Writes
from state.write_buffer import WriteBuffer
from streams.broker import Broker, Messages, PolledBatch
from streams.codec import InvalidRecord, encode_record
from streams.topics import MENTIONS, POSTS, TERMS, TOPICS, Forgotten

log = logging.getLogger(__name__)

# A shorter pause may be a gap in a backlog, whose next posts a tick would make late.
SILENCE_SECONDS = 30
# At midnight all boards are due, and each must be in memory for its tick.
MAX_TICKS_A_SECOND = 20

# Hears of the records that the detector took, and of all that it made of them, published or not.
OnOutput = Callable[[Sequence[Record], Output], None]

_board = attrgetter("board")


class BurstProcessor(Processor[Record]):
    def __init__(
        self,
        partition: int,
        detector: Detector,
        broker: Broker,
        store: Store,
        ticks: bool,
        on_output: OnOutput | None = None,
    ) -> None:
        self.listed: dict[str, BoardListing] = {}
        # By the monotonic clock.
        self.caught_up_at = -inf
        self._detector = detector
        self._cache = BoardCache(detector, store)
        self._partition = partition
        self._table = listed_table(partition)
        self._generations_table = f"burst:{partition}:erased"
        self._home = broker.home
        self._store = store
        self._ticks = ticks
        self._mutes: list[Mute] = []
        self._on_output = on_output
        self._catching_up = CatchingUp(store, lambda board: broker.home(board) == partition)

    @property
    def quiet_bytes(self) -> int:
        return self._cache.quiet_bytes

    @property
    def busy_sizes(self) -> Collection[int]:
        return self._cache.busy.values()

    @property
    def is_overdue(self) -> bool:
        return self._cache.is_overdue

    @property
    def reads(self) -> int:
        return self._cache.reads

    async def load(self) -> None:
        stored = await self._store.read(self._table)
        self.listed = {board: msgpack.decode(entry, type=BoardListing) for board, entry in stored.items()}
        self._detector.released.update(self.listed)
        generations = await self._store.read(self._generations_table)
        self._detector.generations = {int(key): int(count) for key, count in generations.items()}

    def bytes_to_load(self, batch: PolledBatch[Record]) -> int:
        released = self._detector.released
        absent = released.intersection(map(_board, batch.records)) if released else ()
        sizes = [self.listed[board].stored_bytes for board in absent if board in self.listed]
        return min(sum(sizes), GROUP_BYTES + max(sizes, default=0))

    async def process(self, batch: PolledBatch[Record]) -> Messages:
        arrivals = dict(zip(map(_board, batch.records), batch.arrivals, strict=True))
        misplaced = _take_out(batch, {board for board in arrivals if self._home(board) != self._partition})
        kinds = list(map(type, batch.records))
        if Mute in kinds:
            self._mutes += [record for record in batch.records if isinstance(record, Mute)]
        terms: list[BurstyTerm] = []
        topics: list[Topic | Forgotten] = []
        mentions: list[Mention | Forgotten] = []

        def note(board: str) -> None:
            self._note(board, time.time() if batch.has_producer_times else arrivals[board])

        for start, stop in _runs(kinds):
            records = batch.records[start:stop]
            output = await self._cache.process(records, note)
            if self._on_output:
                refused = dict(output.rejected)
                self._on_output([record for at, record in enumerate(records) if at not in refused], output)
            terms += output.terms
            topics += output.topics
            mentions += output.mentions
            if isinstance(last := records[-1], Forget):
                topics.append(Forgotten(board=last.board, change="forgotten", author=last.author))
                if self._detector.settings_of(last.board).follow:
                    mentions.append(Forgotten(board=last.board, change="forgotten", author=last.author))
                place = f"{batch.source}:{batch.partition}, offset {batch.offsets[stop - 1]}"
                _log_forgetting(last, place, is_known=not output.unknown)
            for index, reason in output.rejected:
                label, _, detail = reason.partition(": ")
                batch.set_aside(
                    InvalidRecord(label, detail), batch.offsets[start + index], encode_record(records[index])
                )
            if not batch.rebuilding:
                _log_ignored(output.ignored)
                metrics.duplicate_posts.inc(output.duplicates)
                metrics.late_posts.inc(output.late)
                metrics.evictions.inc(output.evicted)
        if not batch.rebuilding:
            metrics.posts.inc(kinds.count(Post))
            metrics.forwarded_posts.inc(len(misplaced))
        return {POSTS: misplaced, TERMS: terms, TOPICS: topics, MENTIONS: mentions}

    async def caught_up(self, now: float) -> Messages:
        present, self.caught_up_at = wall_clock.present(now), time.monotonic()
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

    def snapshot(self) -> PendingWrites:
        snapshots, generations = self._cache.snapshots(), self._detector.generations
        mutes, self._mutes = self._mutes, []
        listed = {snapshot.board: self.listed.get(snapshot.board) for snapshot in snapshots}
        entries = {board: msgpack.encode(entry) if entry else None for board, entry in listed.items()}
        keys = {name_key(snapshot.board) for snapshot in snapshots if snapshot.erased} & generations.keys()
        erased = {board: None for board, entry in entries.items() if entry is None}
        captured: Writes = {
            self._table: entries,
            self._generations_table: {str(key): b"%d" % generations[key] for key in keys},
            BOARDS: {board: entry and b"" for board, entry in entries.items()},
            **dict.fromkeys((FRESHNESS, BOARD_HEALTH, UNWATCHED), erased),
        }

        async def changes() -> Writes:
            buffer = WriteBuffer(self._store)
            for snapshot in snapshots:
                await write_snapshot(buffer, snapshot)
            await write_mutes(buffer, mutes, lambda board: self._home(board) == self._partition)
            return captured | buffer.changes

        return changes

    def stored(self) -> None:
        self._cache.snapshots_stored()

    def evict(self, excess_bytes: float, are_busy: bool) -> int:
        return self._cache.evict(excess_bytes, are_busy)

    def _has_expired(self, board: str, at: float) -> bool:
        """A source that never comes back must not keep its boards' posts for ever."""
        return at - self.listed[board].clock > (self._detector.settings_of(board).retention_days + 1) * DAY

    def _note(self, name: str, arrived: float) -> None:
        self._catching_up.note(name, self._detector.boards.get(name))
        if (board := self._detector.boards.get(name)) is None:
            self.listed.pop(name, None)
            return
        entry = self.listed.get(name) or self.listed.setdefault(name, BoardListing())
        if entry.clock != (clock := board.clock):
            entry.clock, entry.behind = clock, max(arrived - clock, 0.0)
        entry.due, entry.stored_bytes = board.next_due, board.size


def _log_forgetting(request: Forget, place: str, is_known: bool) -> None:
    """An author's name stays out of the log."""
    if not is_known:
        whom = "no recent post of that author" if request.author else "nothing"
        log.warning("the request to forget at %s found %s on the board %r", place, whom, request.board)
    elif not request.author:
        log.warning("erased the whole board %r, as asked at %s", request.board, place)


def _log_ignored(decisions: list[Decision]) -> None:
    if decisions:
        first = decisions[0]
        log.warning(
            "%d decisions changed nothing. The first is to %s the topic %r on the board %r, "
            "which has no incident in a state for that",
            *(len(decisions), first.action, first.topic_id, first.board),
        )


def _take_out(batch: PolledBatch[Record], boards: set[str]) -> list[Record]:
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

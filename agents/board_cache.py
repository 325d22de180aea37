"""Which of a partition's boards are in memory. The others wait in the store until a record needs them."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import attrgetter

from detection.detector import Detector
from detection.output import Output
from detection.records import Record
from detection.storage.snapshot import Snapshot
from state.boards import write_snapshot
from state.loading import load_board, rebuild_board
from state.store import Store
from state.write_buffer import WriteBuffer

log = logging.getLogger(__name__)

# A larger board is busy, and stays in memory while the budget allows.
MAX_QUIET_BYTES = 16_000_000
# A batch loads about so many bytes of boards at a time, and lets them go before it loads more.
GROUP_BYTES = 32_000_000
# Snapshots beyond this leave out whatever can wait, and a checkpoint is due.
MAX_UNSAVED_BYTES = 32_000_000


class BoardCache:
    def __init__(self, detector: Detector, store: Store) -> None:
        # The size of each board in memory, least recently used first.
        self.quiet: dict[str, int] = {}
        self.busy: dict[str, int] = {}
        self.quiet_bytes = 0
        # How often the store has been read.
        self.reads = 0
        self._detector = detector
        self._store = store
        # Boards that have changed since their last snapshot, with the bytes of their new records.
        self._changed: dict[str, int] = {}
        # Snapshots that the store may lack, oldest first: in a checkpoint under way, and for the next one.
        self._storing: list[Snapshot] = []
        self._waiting: list[Snapshot] = []
        self._waiting_bytes = 0

    @property
    def is_overdue(self) -> bool:
        return self._waiting_bytes + sum(self._changed.values()) > MAX_UNSAVED_BYTES

    async def process(self, records: Sequence[Record], seen: Callable[[str], None]) -> Output:
        """`seen` hears of each board once it has taken its records, while it is still in memory."""
        output, boards = Output(), list(dict.fromkeys(map(attrgetter("board"), records)))
        absent = [board for board in boards if board in self._detector.released]
        if not absent:
            await self._take(records, None, boards, output, seen)
            return output
        indexes = defaultdict(list)
        for index, record in enumerate(records):
            indexes[record.board].append(index)
        group = [board for board in boards if board not in self._detector.released]
        while absent:
            loaded, size = [], 0
            while absent and size < GROUP_BYTES:
                loaded.append(absent.pop())
                size += await self._load(loaded[-1])
            group += loaded
            await self._take(
                records, sorted(at for board in group for at in indexes[board]), group, output, seen
            )
            for board in loaded if absent else ():
                self._release(board)
            group = []
        return output

    def snapshots(self) -> list[Snapshot]:
        """All that are new since the last call. Those that it returned must be stored by now."""
        for board in list(self._changed):
            self._capture(board)
        self._storing, self._waiting, self._waiting_bytes = self._waiting, [], 0
        return self._storing

    def snapshots_stored(self) -> None:
        self._storing = []

    def evict(self, excess_bytes: float, are_busy: bool) -> int:
        dropped = 0
        for board, size in list((self.busy if are_busy else self.quiet).items()) if excess_bytes > 0 else ():
            if dropped < excess_bytes:
                self._release(board)
                dropped += size
        return dropped

    async def _take(
        self,
        records: Sequence[Record],
        indexes: list[int] | None,
        boards: list[str],
        output: Output,
        seen: Callable[[str], None],
    ) -> None:
        self._detector.process(records, indexes, output)
        while output.postponed:
            indexes, output.postponed = sorted(output.postponed), []
            for board in {records[index].board for index in indexes}:
                self._capture(board, may_be_large=False)
                await rebuild_board(await self._view(board), self._detector.boards[board])
            self._detector.process(records, indexes, output)
        for board in boards:
            in_memory = self._detector.boards.get(board)
            self._changed[board] = (
                in_memory.persistence.unsaved_size if in_memory and in_memory.persistence else 0
            )
            self._note_size(board)
            seen(board)

    async def _load(self, name: str) -> int:
        board = await load_board(await self._view(name), name, self._detector.settings_of(name))
        self._detector.released.discard(name)
        if board is None:
            log.error("the store has lost the board %r, so it warms up anew", name)
            return 0
        self._detector.boards[name] = board
        return board.size

    async def _view(self, board: str) -> WriteBuffer:
        """The store as it will be once the board's snapshots have reached it."""
        self.reads += 1
        buffer = WriteBuffer(self._store)
        for snapshot in [its for its in self._storing + self._waiting if its.board == board]:
            await write_snapshot(buffer, snapshot, with_counts=False)
        return buffer

    def _capture(self, board: str, may_be_large: bool = True) -> None:
        snapshot = self._detector.snapshot(board, may_be_large and self._waiting_bytes < MAX_UNSAVED_BYTES)
        self._changed.pop(board, None)
        self._waiting.append(snapshot)
        self._waiting_bytes += snapshot.size

    def _release(self, board: str) -> None:
        if board in self._changed:
            self._capture(board)
        if board in self._detector.boards:
            self._detector.release(board)
        self._note_size(board)

    def _note_size(self, board: str) -> None:
        self.quiet_bytes -= self.quiet.pop(board, 0)
        self.busy.pop(board, None)
        if in_memory := self._detector.boards.get(board):
            size = in_memory.size
            (self.quiet if size <= MAX_QUIET_BYTES else self.busy)[board] = size
            self.quiet_bytes += self.quiet.get(board, 0)

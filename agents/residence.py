"""Which of a partition's boards are in memory. The others wait in the store until a record needs them."""

import logging
from collections.abc import Iterable

from detection.detector import Detector
from state.boards import read_working
from state.store import Store

log = logging.getLogger(__name__)

# A larger board is busy, and would be read back at once. It stays, and does not count against the budget.
MAX_QUIET_BYTES = 16_000_000


class Residence:
    def __init__(self, detector: Detector, store: Store) -> None:
        self.quiet_bytes = 0
        self._detector = detector
        self._store = store
        # The size of each quiet board in memory, least recently used first.
        self._sizes: dict[str, int] = {}
        # Boards that the store lacks: changed since the last snapshot, and in a snapshot not yet stored.
        self._changed: set[str] = set()
        self._storing: set[str] = set()

    async def bring_in(self, boards: Iterable[str]) -> bool:
        """Returns whether any had to be read."""
        absent = self._detector.released.intersection(boards)
        for board in absent:
            if working := await read_working(self._store, board):
                self._detector.restore(board, working)
                self._weigh(board)
            else:
                log.error("the store has lost the board %r, so it warms up anew", board)
            self._detector.released.discard(board)
        return bool(absent)

    def changed(self, board: str) -> None:
        self._changed.add(board)
        self._weigh(board)

    def snapshot_taken(self) -> None:
        self._storing, self._changed = self._changed, set()

    def snapshot_stored(self) -> None:
        self._storing = set()

    def shed(self, excess_bytes: int) -> None:
        goal = self.quiet_bytes - excess_bytes
        for board in list(self._sizes):
            if self.quiet_bytes > goal and board not in self._changed and board not in self._storing:
                self._detector.release(board)
                self._weigh(board)

    def _weigh(self, board: str) -> None:
        self.quiet_bytes -= self._sizes.pop(board, 0)
        if (resident := self._detector.boards.get(board)) and (size := resident.size) <= MAX_QUIET_BYTES:
            self._sizes[board] = size
            self.quiet_bytes += size

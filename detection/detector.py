"""Records in, bursty terms and topics out, for any number of boards.

A board's output depends on its settings and on its records in order, and on nothing else.
Detectors share buffers, so use them all from one thread.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detection.board import Board, MethodMaker
from detection.calendar import date_of
from detection.changes import Changes
from detection.keys import name_key
from detection.models import splitter_for
from detection.output import Output
from detection.records import DAY, Forget, Post, Record, Tick
from detection.settings import BoardSettings, PaperSettings
from detection.snapshot import Snapshot
from detection.text import Batch, PackedPosts, Splitter, pack

MAX_BOARDS = 20_000


class Detector:
    def __init__(
        self,
        settings_of: Callable[[str], BoardSettings],
        keep_days: bool = True,
        method: MethodMaker | None = None,
    ) -> None:
        """Without `keep_days`, snapshots hold no day counts, and need never be taken.

        `method` hears the candidates of new boards, in place of the method that their settings name.
        """
        self.boards: dict[str, Board] = {}
        # Boards that exist but are not in memory. Restore them before their records come.
        self.released: set[str] = set()
        self.settings_of = settings_of
        self._method = method
        self._changes: defaultdict[str, Changes] = defaultdict(lambda: Changes(keep_days))

    def process(self, records: Sequence[Record]) -> Output:
        output = Output()
        waiting: defaultdict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            if type(record) is Post:
                waiting[record.board].append(place)
                continue
            if record.board in waiting:
                self._take_posts(records, {record.board: waiting.pop(record.board)}, output)
            if isinstance(record, Tick):
                self._tick(record, place, output)
            elif isinstance(record, Forget):
                self._forget(record)
        self._take_posts(records, waiting, output)
        output.rejected.sort()
        return output

    def snapshots(self) -> list[Snapshot]:
        """One for each board that has changed since the last call."""
        snapshots = [self._snapshot(name, changes) for name, changes in self._changes.items()]
        self._changes.clear()
        return snapshots

    def restore(self, board: str, working: bytes) -> None:
        """Raises BurstwatchError if the state is damaged or does not suit the board's settings."""
        self.boards[board] = Board.restored(board, self.settings_of(board), working)

    def release(self, board: str) -> None:
        """Frees a board that has not changed since its last snapshot."""
        del self.boards[board]
        self.released.add(board)

    def _snapshot(self, name: str, changes: Changes) -> Snapshot:
        if name not in self.boards:
            return Snapshot(name, True, [], [], date_of(0), b"")
        ledger = self.boards[name].ledger
        changes.count_today(ledger)
        oldest = date_of(ledger.today - ledger.settings.retention_days)
        days = [day for day in changes.days if day.day >= oldest]
        return Snapshot(
            name, changes.erased, changes.forgotten_users, days, oldest, self.boards[name].working()
        )

    def _take_posts(self, records: Sequence[Record], places: dict[str, list[int]], output: Output) -> None:
        by_splitter: defaultdict[Splitter, list[str]] = defaultdict(list)
        for name in places:
            settings = self.boards[name].ledger.settings if name in self.boards else self.settings_of(name)
            by_splitter[splitter_for(settings)].append(name)
        for splitter, names in by_splitter.items():
            self._take_boards(splitter, records, {name: places[name] for name in names}, output)

    def _take_boards(
        self, splitter: Splitter, records: Sequence[Record], places: dict[str, list[int]], output: Output
    ) -> None:
        """One board after another, so that each one's tables are fetched from memory once."""
        in_turn = np.concatenate(list(places.values()))
        batch, its_places = splitter.split(_packed(records, in_turn)), in_turn.tolist()
        runs = pairwise(accumulate(map(len, places.values()), initial=0))
        for name, (first, end) in zip(places, runs, strict=True):
            self._take_run(name, batch, first, end, its_places, output)

    def _take_run(
        self, name: str, batch: Batch, first: int, end: int, places: list[int], output: Output
    ) -> None:
        while first < end:
            if name not in self.boards:
                if len(self.boards) + len(self.released) >= MAX_BOARDS:
                    why = f"too_many_boards: a partition holds at most {MAX_BOARDS}"
                    output.rejected += [(place, why) for place in places[first:end]]
                    return
                born_at = float(batch.posts["created_at"][first])
                self.boards[name] = Board.born(name, self.settings_of(name), born_at, self._method)
            first = self.boards[name].take(batch, first, end, places, self._changes[name], output)
            if self.boards[name].has_lapsed:
                self._erase(name)

    def _tick(self, tick: Tick, place: int, output: Output) -> None:
        if board := self.boards.get(tick.board):
            board.tick(tick.at, place, self._changes[tick.board], output)
            if board.has_lapsed:
                self._erase(tick.board)

    def _forget(self, forget: Forget) -> None:
        if not forget.author:
            self._erase(forget.board)
        elif board := self.boards.get(forget.board):
            key = name_key(forget.author)
            board.forget(forget.author, key)
            self._changes[forget.board].forget(key)

    def _erase(self, name: str) -> None:
        self.boards.pop(name, None)
        self._changes[name].erase()


def _packed(records: Sequence[Any], places: NDArray[np.int64]) -> PackedPosts:
    """Reads the posts in the order of their arrival. That is how they lie in memory, and twice as quick."""
    arrived = np.sort(places)
    posts = records if len(places) == len(records) else [records[place] for place in arrived.tolist()]
    return pack(posts).pick(arrived.searchsorted(places))


def warm_up() -> None:
    """Compiles or loads the hot path, so that no batch waits for it."""
    posts = [
        Post(f"{title}{n}", "board", day * DAY + n, f"reply {n}x", title, "", f"{n}")
        for day, title in ((19, "lovely garden gnome"), (20, "volcano eruption"))
        for n in range(1, 12)
    ]
    # Everyone is a core user here, so that communities are compiled too.
    detector = Detector(lambda _: BoardSettings(paper=PaperSettings(user_sum=1, user_dev=-1)))
    detector.process(
        [Post("0", "board", 0.0, "first"), *posts, Tick("board", 22 * DAY), Forget("board", "1")]
    )
    detector.snapshots()

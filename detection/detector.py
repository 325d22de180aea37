"""Records in, bursty terms and topics out, for any number of boards.

A board's output depends on its settings and on its records in order, and on nothing else.
Detectors share buffers, so use them all from one thread.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detection.board import Board, Run, run_of
from detection.jit.keys import name_key
from detection.kernel.counts.order import MOST_LATE
from detection.methods.method import MethodMaker
from detection.models import splitter_for
from detection.output import Output
from detection.records import DAY, Decision, Forget, Post, Record, Tick
from detection.settings import BoardSettings, PaperSettings
from detection.storage.facts import Facts
from detection.storage.persistence import MAX_ASIDE, Persistence
from detection.storage.snapshot import Snapshot
from detection.text import PackedPosts, Splitter, pack
from detection.tidying import Tidier
from detection.topics.tracked import Register

MAX_BOARDS = 20_000
# Posts to split at once. The buffers and the new words of more would take hundreds of megabytes.
_MANY, _FEW = 4000, 250


class Detector:
    def __init__(
        self,
        settings_of: Callable[[str], BoardSettings],
        is_stored: bool = False,
        method: MethodMaker | None = None,
        lists_posts: bool = False,
    ) -> None:
        """If it `is_stored`, its boards keep journals, and the caller takes snapshots and sees to rebuilds.

        Otherwise posts should come in order. `method` takes the place of the one that the settings name.
        If it `lists_posts`, its output has the ids of each topic's posts.
        """
        self.boards: dict[str, Board] = {}
        # Boards that exist but are not in memory. Restore them before their records come.
        self.released: set[str] = set()
        # By the key of a board's name, how often it has been erased with topics to its name.
        self.generations: dict[int, int] = {}
        self.settings_of = settings_of
        self._is_stored = is_stored
        self._method = method
        self._lists_posts = lists_posts
        self._erased: set[str] = set()
        # Of the boards that have no facts to keep theirs in, or none yet.
        self._tidiers: defaultdict[str, Tidier] = defaultdict(Tidier)

    def process(
        self, records: Sequence[Record], places: Iterable[int] | None = None, output: Output | None = None
    ) -> Output:
        """Takes all records or, to add to an earlier output, those at some places."""
        output = output or Output()
        records = output.records = output.records or list(records)
        waiting: defaultdict[str, list[int]] = defaultdict(list)
        for place, record in enumerate(records) if places is None else ((at, records[at]) for at in places):
            if type(record) is Post:
                waiting[record.board].append(place)
                continue
            if record.board in waiting:
                self._take_posts(records, {record.board: waiting.pop(record.board)}, output)
            if not self._waits(record.board):
                if isinstance(record, Tick):
                    self._tick(record, place, output)
                elif isinstance(record, Forget):
                    self._forget(record, place, output)
                elif isinstance(record, Decision):
                    self._decide(record, place, output)
            if self._waits(record.board):
                output.postponed.append(place)
        self._take_posts(records, waiting, output)
        output.rejected.sort()
        return output

    def snapshot(self, name: str, may_be_large: bool = True) -> Snapshot:
        """What has changed since the last one. Only if it must does it grow large otherwise."""
        snapshot = Snapshot(name)
        if (board := self.boards.get(name)) and board.persistence:
            snapshot = board.persistence.snapshot(board.ledger, board.tracker.register, may_be_large)
        snapshot.erased = name in self._erased
        self._erased.discard(name)
        return snapshot

    def release(self, board: str) -> None:
        """Frees a board that has not changed since its last snapshot."""
        del self.boards[board]
        self.released.add(board)

    def _waits(self, name: str) -> bool:
        return name in self.boards and self.boards[name].rebuild_until is not None

    def _take_posts(self, records: Sequence[Record], places: dict[str, list[int]], output: Output) -> None:
        for name, its in places.items():
            self._tidy(name, its, output)
        for part in _parts(places):
            # Splitting the posts from aside spoils a batch, so what a board has left is split anew.
            for name, its in self._take_together(records, part, output).items():
                while its:
                    its = self._take_together(records, {name: its[:_FEW]}, output).get(name, []) + its[_FEW:]

    def _tidy(self, name: str, places: list[int], output: Output) -> None:
        """Each post once, even if it is postponed."""
        # A postponed record before these posts may yet erase the board, and what it has learnt.
        if self._waits(name):
            return
        board = self.boards.get(name)
        tidier = board.persistence.facts.tidier if board and board.persistence else self._tidiers[name]
        done = output.tidied_to.get(name, -1)
        tidier.tidy(output.records, places[bisect_right(places, done) :])
        output.tidied_to[name] = max(done, places[-1])

    def _take_together(
        self, records: Sequence[Record], places: dict[str, list[int]], output: Output
    ) -> dict[str, list[int]]:
        by_splitter: defaultdict[Splitter, list[str]] = defaultdict(list)
        for name, its in places.items():
            if self._waits(name):
                output.postponed += its
                continue
            settings = self.boards[name].ledger.settings if name in self.boards else self.settings_of(name)
            by_splitter[splitter_for(settings)].append(name)
        left: dict[str, list[int]] = {}
        for splitter, names in by_splitter.items():
            # One board after another, so that each one's tables are fetched from memory once.
            in_turn = np.concatenate([places[name] for name in names])
            its_places = in_turn.tolist()
            posts: Any = [records[place] for place in its_places]
            run = Run(splitter.split(_packed(records, in_turn)), posts, its_places)
            ends = pairwise(accumulate((len(places[name]) for name in names), initial=0))
            for name, (first, end) in zip(names, ends, strict=True):
                if (first := self._take_run(name, run, first, end, output)) < end:
                    left[name] = its_places[first:end]
        for name, its in left.items():
            if self._waits(name):
                continue
            ahead: Any = records[its[0]]
            if self._take_ahead(ahead, its[0], output):
                del its[0]
        return left

    def _take_run(
        self, name: str, run: Run, first: int, end: int, output: Output, trusts_dates: bool = False
    ) -> int:
        """Returns the first post that is left, for a rebuild or because it is ahead."""
        aside: list[Post] = []
        while first < end:
            if name not in self.boards:
                if len(self.boards) + len(self.released) >= MAX_BOARDS:
                    why = f"too_many_boards: a partition holds at most {MAX_BOARDS}"
                    output.rejected += [(place, why) for place in run.places[first:end]]
                    self._tidiers.pop(name, None)
                    return end
                self.boards[name] = self._born(name, run.posts[first].created_at, aside)
            board = self.boards[name]
            first = board.take(run, first, end, output, trusts_dates)
            if not board.has_lapsed:
                break
            aside = board.persistence.facts.aside if board.persistence else []
            # It has already seen the rest of these posts, so it goes on with them.
            tidier = board.persistence.facts.tidier if board.persistence else self._tidiers[name]
            self._erase(name)
            self._tidiers[name] = tidier
        return first

    def _take_ahead(self, post: Post, place: int, output: Output) -> bool:
        """Sets the post aside, or else takes the earlier ones from there. Says whether it is dealt with.

        One post far ahead may have a wrong date. Two in a row are believed.
        """
        board = self.boards[post.board]
        assert board.persistence is not None
        facts, at = board.persistence.facts, post.created_at
        if any(other.id == post.id for other in facts.aside):
            output.duplicates += 1
            return True
        if at < board.clock + board.persistence.limits(board.ledger, board.tracker.register).leap:
            self._take_aside(board, at, place, output)
            return False
        earlier, facts.leapt_to = facts.leapt_to, at
        if len(facts.aside) >= MAX_ASIDE and earlier is None:
            why = (
                f"future: {MAX_ASIDE} posts are already far ahead of the board's clock, and none is borne out"
            )
            output.rejected.append((place, why))
            return True
        board.persistence.set_aside([post])
        if earlier is not None:
            self._take_aside(board, min(at, earlier) + MOST_LATE, place, output)
        return True

    def _take_aside(self, board: Board, until: float, place: int, output: Output) -> None:
        if board.persistence and (posts := board.persistence.release(until)):
            run = run_of(posts, board.ledger.settings, place)
            self._take_run(board.ledger.board, run, 0, len(posts), output, trusts_dates=True)

    def _born(self, name: str, at: float, aside: list[Post]) -> Board:
        register = Register(generation=self.generations.get(name_key(name), 0))
        persistence = None
        if self._is_stored:
            persistence = Persistence(name, Facts(aside=aside, tidier=self._tidiers.pop(name, Tidier())), {})
        board = Board.born(name, self.settings_of(name), at, register, persistence, self._method)
        if self._lists_posts:
            board.tracker.membership.list_posts()
        return board

    def _tick(self, tick: Tick, place: int, output: Output) -> None:
        if tick.board in self.boards:
            self._take_aside(self.boards[tick.board], tick.at, place, output)
            board = self.boards[tick.board]
            board.tick(tick.at, place, output)
            if board.has_lapsed:
                self._erase(tick.board)
                # No clock is left for them to spoil.
                self._take_aside(board, inf, place, output)

    def _forget(self, forget: Forget, place: int, output: Output) -> None:
        board = self.boards.get(forget.board)
        if not board or (forget.author and not board.forget(forget.author)):
            output.unknown.append(place)
        if board and not forget.author:
            board.tracker.erase()
            self._erase(forget.board)
        if board:
            board.hand_over(place, output)

    def _decide(self, decision: Decision, place: int, output: Output) -> None:
        board = self.boards.get(decision.board)
        if board and board.tracker.decide(decision):
            board.hand_over(place, output)
        else:
            output.ignored.append(decision)

    def _erase(self, name: str) -> None:
        register = self.boards.pop(name).tracker.register
        self._tidiers.pop(name, None)
        if register.count:
            self.generations[name_key(name)] = register.generation + 1
        if self._is_stored:
            self._erased.add(name)


def _parts(places: dict[str, list[int]]) -> Iterator[dict[str, list[int]]]:
    part, size = dict[str, list[int]](), 0
    for name, its in places.items():
        for start in range(0, len(its), _MANY):
            some = its[start : start + _MANY]
            if size + len(some) > _MANY:
                yield part
                part, size = {}, 0
            part[name], size = some, size + len(some)
    yield part


def _packed(records: Sequence[Any], places: NDArray[np.int64]) -> PackedPosts:
    """Reads the posts in the order of their arrival. That is how they lie in memory, and twice as quick."""
    arrived = np.sort(places)
    posts = records if len(places) == len(records) else [records[place] for place in arrived.tolist()]
    return pack(posts).pick(arrived.searchsorted(places))


def warm_up(is_stored: bool = True, follows_words: bool = True) -> None:
    """Compiles or loads the hot path, so that no batch waits for it."""
    posts = [
        Post(f"{title}{n}", "board", day * DAY + n, f"reply {n}x", title, "", f"{n}")
        for day, title in ((19, "lovely garden gnome"), (20, "volcano eruption"))
        for n in range(1, 12)
    ]
    # Everyone is a core user here, so that communities are compiled too.
    settings = BoardSettings(paper=PaperSettings(user_sum=1, user_dev=-1), follow=("volcan",) * follows_words)
    detector = Detector(lambda _: settings, is_stored)
    detector.process(
        [Post("0", "board", 0.0, "first"), *posts, Tick("board", 22 * DAY), Forget("board", "1")]
    )

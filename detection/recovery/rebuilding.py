"""Makes a board's derived state again from its journal, in silence. Its topics are facts, and stay.

One rebuild serves a new release, changed settings, history that came late, and a clock that was wrong.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, islice
from math import isinf
from typing import Any

from detection.board import Board, prepare
from detection.calendar import date_of
from detection.kernel.counts.order import SLACK
from detection.methods.method import NoMethod
from detection.output import Output
from detection.records import Post, Tick
from detection.settings import BoardSettings
from detection.storage import derived
from detection.storage.facts import read_facts
from detection.storage.journal import posts_in_order
from detection.storage.persistence import Persistence
from detection.storage.snapshot import Stored
from detection.storage.unsaved import Unsaved
from detection.text.splitter import POSTS_AT_ONCE


def restored(name: str, settings: BoardSettings, stored: Stored) -> Board:
    """If the derived state is of no use, the board is empty and wants a rebuild."""
    facts, registry = read_facts(stored.facts)
    persistence = Persistence(name, facts, stored.facts, stored.recent)
    records = list(persistence.journal.records())
    is_current = facts.fingerprint == derived.fingerprint(settings)
    memory = derived.unpack(stored.derived) if is_current else None
    if not is_current or (facts.derived_at is not None and not memory):
        board = Board.born(name, settings, facts.clock, registry, persistence)
        board.rebuild_until = facts.clock
        return board
    if memory:
        blank = Board(name, settings, memory, method=NoMethod)
    else:
        blank = Board.born(
            name, settings, next(post.created_at for post in records if type(post) is Post), method=NoMethod
        )
    for _ in _reread(blank, records):
        pass
    persistence.unsaved.skip_to(blank.ledger)
    return Board(name, settings, blank.ledger.memory, registry, persistence)


def rebuild(board: Board, archive: Mapping[str, bytes], complete_after: float) -> Iterator[None]:
    """`archive` holds its stored chunks, or at least all that are dated after `complete_after`.

    It yields now and then, so that the caller can see to other things.
    """
    ledger, persistence, until = board.ledger, board.persistence, board.rebuild_until
    assert persistence is not None and until is not None
    name, settings, calendar = ledger.board, ledger.settings, ledger.calendar
    is_going_back = until < ledger.clock
    first_day = calendar.day(until) - settings.retention_days
    oldest, latest = calendar.start(max(0, first_day)) * (first_day > 0), until + SLACK * is_going_back
    persistence.unsaved.count_today(ledger)
    counts = Unsaved(name)

    def born(at: float) -> Board:
        blank = Board.born(name, settings, at, method=NoMethod)
        blank.unsaved = counts
        return blank

    blank = None
    for posts in posts_in_order(
        name, {**archive, **persistence.journal.chunks(persistence.facts.chunk_count)}
    ):
        persistence.hold(post for post in posts if post.created_at > latest)
        posts = [post for post in posts if oldest <= post.created_at <= latest]
        if posts:
            blank = blank or born(posts[0].created_at)
            yield from _reread(blank, posts)
    blank = blank or born(until)
    blank.tick(until, 0, Output())

    counts.count_today(blank.ledger)
    partial = max(complete_after, persistence.facts.complete_after)
    recounted = date.min if isinf(partial) else date_of(calendar.day(partial) + 1)
    persistence.unsaved.recount(recounted, counts.take().days)
    persistence.unsaved.skip_to(blank.ledger)
    if not is_going_back:
        # More of the same history may follow.
        for field in "late_since", "late_first", "late_last":
            blank.ledger.state[field] = ledger.state[field]
    persistence.is_detached = True
    board.adopt(blank.ledger.memory)


def _reread(board: Board, records: Sequence[Post | Tick]) -> Iterator[None]:
    for kind, some in groupby(records, type):
        while run := list[Any](islice(some, POSTS_AT_ONCE)):
            if kind is Post:
                board.take(prepare(run, board.ledger.settings, 0), 0, len(run), Output())
            else:
                for tick in run:
                    board.tick(tick.at, 0, Output())
            yield

"""One board: runs the compiled loop, and does for it what only Python can."""

from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np

from detection import loop
from detection.calendar import Calendar
from detection.changes import Changes
from detection.counts.bursts import MAX_SEGMENTS
from detection.counts.daily import Weights
from detection.counts.erasure import erase_user
from detection.counts.log import WINDOW
from detection.counts.segments import score
from detection.counts.sweep import sweep
from detection.errors import BurstwatchError
from detection.ledger import Ledger
from detection.live.candidate import Candidate, take_candidates
from detection.live.method import LiveMethod
from detection.memory import Memory, empty_memory
from detection.messages import BurstyTerm, utc
from detection.output import Output
from detection.paper.method import PaperMethod
from detection.records import DAY
from detection.settings import BoardSettings
from detection.stored import pack, unpack
from detection.tables import used
from detection.text.splitter import Batch
from detection.topics.tracked import Register
from detection.topics.tracker import Tracker
from detection.tuning import TUNING
from detection.upgrade import read_log

_CHANGES: tuple[Literal["opened", "updated", "closed"], ...] = ("opened", "updated", "closed")
_SWEEP_EVERY_DAYS = 7


class Method(Protocol):
    """Decides what makes a topic. All that it remembers lies in the ledger and the tracker."""

    def consider(self, candidate: Candidate) -> None:
        """A trigger has proposed this, at the latest post."""

    def close_day(self) -> None:
        """The day's counts are complete. The topics have not yet sent their daily update."""


MethodMaker = Callable[[Tracker], Method]
_METHODS: dict[str, MethodMaker] = {"live": LiveMethod, "paper": PaperMethod}


class Board:
    def __init__(
        self,
        name: str,
        settings: BoardSettings,
        memory: Memory,
        topics: Register,
        method: MethodMaker | None = None,
    ) -> None:
        self.ledger = Ledger(name, settings, memory)
        self.tracker = Tracker(self.ledger, topics)
        # Silent for its whole retention, so that nothing is left of it.
        self.has_lapsed = False
        self._method = (method or _METHODS[settings.method])(self.tracker)
        paper = settings.paper
        weights = Weights(
            paper.title_weight,
            paper.opening_weight,
            paper.reply_weight,
            paper.starter_weight,
            paper.replier_weight,
        )
        self._rules = loop.Rules(
            settings.method == "live",
            settings.retention_days * DAY,
            paper.span_days,
            float(paper.term_sum),
            float(paper.term_dev),
            weights,
            TUNING.search,
        )

    @classmethod
    def born(
        cls, name: str, settings: BoardSettings, at: float, method: MethodMaker | None = None
    ) -> "Board":
        memory, calendar = empty_memory(), Calendar(settings.timezone)
        # Rows hold days without a sign, and west of Greenwich the first hours of Unix time fall on day -1.
        at = max(at, calendar.start(0))
        today = calendar.day(at)
        loop.begin(memory.state, at, today, calendar.start(today), calendar.start(today + 1))
        return cls(name, settings, memory, Register(), method)

    @classmethod
    def restored(cls, name: str, settings: BoardSettings, payload: bytes) -> "Board":
        timezone, memory, topics = unpack(name, payload)
        if timezone != settings.timezone:
            raise BurstwatchError(
                f"the days of board {name!r} are stored in {timezone}, so its timezone cannot become "
                f"{settings.timezone}; set it back, or forget the board first"
            )
        board = cls(name, settings, memory, topics)
        read_log(board.ledger)
        return board

    def working(self) -> bytes:
        settings = self.ledger.settings
        return pack(settings.timezone, settings.method, self.ledger.memory, self.tracker.register)

    @property
    def clock(self) -> float:
        return self.ledger.clock

    @property
    def size(self) -> int:
        """The bytes that its tables take."""
        return sum(array.nbytes for table in self.ledger.memory[1:] for array in table)

    @property
    def next_due(self) -> float:
        """The earliest time at which a tick could release something."""
        state = self.ledger.state
        has_excess = not used(self.ledger.memory.segments)["is_daily"].all()
        return float(min(state["due"], state["next_hour"]) if has_excess else state["due"])

    def take(
        self, batch: Batch, first: int, end: int, places: list[int], changes: Changes, output: Output
    ) -> int:
        """Takes the posts from `first` up to `end`, or until the board lapses. Returns the next one."""
        ledger = self.ledger
        while first < end and not self.has_lapsed:
            first, reason = loop.run(ledger.memory, ledger.scratch, batch, first, end, self._rules)
            self._collect(changes, output)
            if reason == loop.TIMER_DUE:
                self._close_day(changes, output)
                output.add_topics(places[first], self.tracker.outbox)
            elif reason == loop.NEEDS_ROOM:
                ledger.make_room(loop.room_needed(batch, first)._asdict())
            elif reason == loop.OVERFULL:
                self._sweep(output)
            elif reason == loop.TOO_OLD:
                days, clock = ledger.settings.retention_days, f"{utc(self.clock):%Y-%m-%d %H:%M} UTC"
                why = f"too_old: over {days} days older than the board's clock, {clock}"
                output.rejected.append((places[first - 1], why))
            elif reason == loop.CANDIDATES:
                for candidate in take_candidates(ledger.scratch):
                    self._method.consider(candidate)
                output.add_topics(places[first - 1], self.tracker.outbox)
        return first

    def tick(self, at: float, place: int, changes: Changes, output: Output) -> None:
        while self.ledger.state["due"] <= at and not self.has_lapsed:
            self._close_day(changes, output)
        if not self.has_lapsed:
            loop.idle(self.ledger.memory, self.ledger.scratch.notices, at)
            self._collect(changes, output)
        output.add_topics(place, self.tracker.outbox)

    def forget(self, author: str, key: int) -> None:
        erase_user(self.ledger.memory, key)
        self.tracker.forget(author, key)

    def _close_day(self, changes: Changes, output: Output) -> None:
        ledger, state = self.ledger, self.ledger.state
        changes.count_today(ledger)
        counted = np.count_nonzero(used(ledger.memory.features)["today"])
        ledger.make_room({"tallies": int(counted), "segments": min(int(counted), MAX_SEGMENTS)})
        loop.close_day(ledger.memory, ledger.scratch, self._rules)
        state["due"] = ledger.calendar.start(ledger.today + 1)
        self._collect(changes, output)
        self.has_lapsed = ledger.today - state["posted_on"] > ledger.settings.retention_days
        self._method.close_day()
        self.tracker.close_day(is_last=self.has_lapsed)
        is_stale = ledger.today - state["swept_on"] >= min(
            _SWEEP_EVERY_DAYS, ledger.settings.retention_days // 3
        )
        if is_stale or ledger.memory.posts.size[0] >= 2 * state["kept_posts"] + 1000:
            self._sweep(output)

    def _sweep(self, output: Output) -> None:
        rules = self._rules
        window = WINDOW if rules.is_live else (rules.span + 1) * DAY
        output.evicted += sweep(self.ledger.memory, window, rules.span, self.ledger.settings.retention_days)

    def _collect(self, changes: Changes, output: Output) -> None:
        """Takes what compiled code has left in the scratch."""
        scratch = self.ledger.scratch
        if scratch.notices.size[0]:
            output.terms += map(self._bursty_term, used(scratch.notices).tolist())
            scratch.notices.size[0] = 0
        if scratch.late.size[0]:
            self._count_late(changes)
        duplicates, late = scratch.skipped.tolist()
        if duplicates or late:
            output.duplicates, output.late = output.duplicates + duplicates, output.late + late
            scratch.skipped[:] = 0

    def _bursty_term(
        self, notice: tuple[int, bool, int, int, float, float, float, float, float, float]
    ) -> BurstyTerm:
        change, is_daily, spelling, length, at, started_at, total, dev, observed, expected = notice
        return BurstyTerm(
            board=self.ledger.board,
            term=self.ledger.spelling(spelling, length),
            kind="daily" if is_daily else "excess",
            change=_CHANGES[change],
            at=utc(at),
            started_at=utc(started_at),
            sum=total,
            dev=round(dev, 3),
            score=round(score(total, dev, self.ledger.settings.paper.alpha), 3),
            observed=round(observed, 1),
            expected=round(expected, 1),
        )

    def _count_late(self, changes: Changes) -> None:
        ledger = self.ledger
        late = used(ledger.scratch.late).copy()
        ledger.scratch.late.size[0] = 0
        times, of_row = np.unique(late["created_at"], return_inverse=True)
        days = np.array([ledger.calendar.day(at) for at in times.tolist()])[of_row]
        for day in np.unique(days).tolist():
            rows = late[days == day]
            changes.count_late(day, ledger.memory.features.rows[rows["feature"]], rows["count"])
        # In the order of arrival, which batch sizes do not change.
        is_in_span = days >= max(0, ledger.today - self._rules.span)
        late, days = late[is_in_span], days[is_in_span]
        ledger.make_room({"tallies": len(late)})
        tallies = ledger.memory.tallies
        added = tallies.rows[tallies.size[0] : tallies.size[0] + len(late)]
        added["feature"], added["count"], added["day"] = late["feature"], late["count"], days
        tallies.size[0] += len(late)

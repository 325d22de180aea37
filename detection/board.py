"""One board: runs the compiled loop, and does for it what only Python can."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress
from math import inf
from typing import NamedTuple

import numpy as np

from detection.calendar import Calendar
from detection.collecting import collect
from detection.jit.keys import name_key
from detection.jit.tables import used
from detection.kernel import loop
from detection.kernel.counts.bursts import MAX_SEGMENTS
from detection.kernel.counts.daily import Weights
from detection.kernel.counts.erasure import erase_user
from detection.kernel.counts.log import WINDOW
from detection.kernel.counts.order import SLACK, UNLIMITED, is_rebuild_due
from detection.kernel.counts.sweep import sweep
from detection.kernel.ledger import Ledger
from detection.kernel.memory import Memory, empty_memory
from detection.messages import utc
from detection.methods.candidate import take_candidates
from detection.methods.live.method import LiveMethod
from detection.methods.method import MethodMaker, NoMethod
from detection.methods.paper import PaperMethod
from detection.models import splitter_for
from detection.output import Output
from detection.records import DAY, Post
from detection.settings import BoardSettings
from detection.storage.persistence import Persistence
from detection.text import pack
from detection.text.splitter import SplitPosts
from detection.topics.tracked import Register
from detection.topics.tracker import Tracker
from detection.tuning import TUNING

_METHODS: dict[str, MethodMaker] = {"live": LiveMethod, "paper": PaperMethod}
_SWEEP_EVERY_DAYS = 7


class Run(NamedTuple):
    """Posts that have been split, and for each the place of the record to which its messages are due."""

    batch: SplitPosts
    posts: Sequence[Post]
    places: Sequence[int]


def run_of(posts: Sequence[Post], settings: BoardSettings, place: int) -> Run:
    """It is valid only until more posts are split."""
    return Run(splitter_for(settings).split(pack(posts)), posts, [place] * len(posts))


class Board:
    def __init__(
        self,
        name: str,
        settings: BoardSettings,
        memory: Memory,
        topics: Register | None = None,
        persistence: Persistence | None = None,
        method: MethodMaker | None = None,
    ) -> None:
        """Without `keeping` it has no journal, and so takes every date as it comes."""
        self.ledger = Ledger(name, settings, memory)
        self.tracker = Tracker(self.ledger, topics or Register())
        self.persistence = persistence
        self.unsaved = persistence.unsaved if persistence else None
        # Silent for its whole retention, so that nothing is left of it.
        self.has_lapsed = False
        # It takes no record until it has been rebuilt up to this time.
        self.rebuild_until: float | None = None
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
            TUNING.joining,
        )

    @classmethod
    def born(
        cls,
        name: str,
        settings: BoardSettings,
        at: float,
        topics: Register | None = None,
        persistence: Persistence | None = None,
        method: MethodMaker | None = None,
    ) -> "Board":
        memory, calendar = empty_memory(), Calendar(settings.timezone)
        # Rows hold days without a sign, and west of Greenwich the first hours of Unix time fall on day -1.
        at = max(at, calendar.start(0))
        today = calendar.day(at)
        loop.begin(memory.state, at, today, calendar.start(today), calendar.start(today + 1))
        return cls(name, settings, memory, topics, persistence, method)

    def adopt(self, memory: Memory) -> None:
        """Goes on with a derived state that was made anew."""
        self.ledger.adopt(memory)
        self.tracker.follow_rebuild()
        self.rebuild_until = None

    @property
    def clock(self) -> float:
        return self.ledger.clock

    @property
    def size(self) -> int:
        return self.ledger.size + (self.persistence.journal.size if self.persistence else 0)

    @property
    def next_due(self) -> float:
        """The earliest time at which a tick could release something."""
        state = self.ledger.state
        if self._is_rebuild_due(inf):
            return self.clock if self._is_rebuild_due(self.clock) else float(state["late_since"]) + 2 * SLACK
        has_excess = not used(self.ledger.memory.segments)["is_daily"].all()
        return min(self._timer, float(state["next_hour"])) if has_excess else self._timer

    @property
    def _timer(self) -> float:
        return min(float(self.ledger.state["due"]), self.tracker.incidents.review_at)

    def take(self, run: Run, first: int, end: int, output: Output, trusts_dates: bool = False) -> int:
        """Takes the posts from `first` up to `end`, and returns the next one.

        It stops early if the board lapses, wants a rebuild, or leaves a post that is ahead to the caller.
        """
        ledger, persistence, start, reason = self.ledger, self.persistence, first, loop.DONE
        while first < end and not self.has_lapsed and self.rebuild_until is None and reason != loop.AHEAD:
            limits = (
                persistence.limits(ledger, self.tracker.register)
                if persistence and not trusts_dates
                else UNLIMITED
            )
            following, review_at = self.tracker.membership.following(), self.tracker.incidents.review_at
            first, reason = loop.run(
                ledger.memory,
                ledger.scratch,
                run.batch,
                first,
                end,
                self._rules,
                limits,
                self._method.judge,
                following,
                review_at,
            )
            collect(self.ledger, self.unsaved, output)
            if reason == loop.NEWS:
                due, following.due[0] = following.due.item(), 0
                for candidate in take_candidates(ledger.scratch):
                    self._method.consider(candidate)
                self.tracker.report_growth(due)
                self.hand_over(run.places[first - 1], output)
            elif reason == loop.TIMER_DUE:
                self._run_timer(output)
                self.hand_over(run.places[first], output)
            elif reason == loop.NEEDS_ROOM:
                ledger.make_room(loop.room_needed(run.batch, first)._asdict())
            elif reason == loop.OVERFULL:
                self._sweep(output)
            elif reason in (loop.CLOCK_WRONG, loop.REBUILD_DUE):
                self.rebuild_until = run.posts[first].created_at if reason == loop.CLOCK_WRONG else self.clock
            elif reason == loop.TOO_OLD:
                days, clock = ledger.settings.retention_days, f"{utc(self.clock):%Y-%m-%d %H:%M} UTC"
                why = f"too_old: over {days} days older than the board's clock, {clock}"
                output.rejected.append((run.places[first - 1], why))
        self.tracker.membership.settle()
        if persistence and any(taken := run.batch.posts["is_taken"][start:first].tolist()):
            persistence.journal.add_posts(compress(run.posts[start:first], taken))
            persistence.facts.leapt_to, persistence.facts.ticks = None, 0
            if ledger.settings.follow:
                output.mentions += persistence.follower.find(
                    run.batch, run.posts, start, first, ledger.settings
                )
        if self.unsaved:
            self.unsaved.activity.add(run.batch, start, first, ledger)
        return first

    def tick(self, at: float, place: int, output: Output) -> None:
        if self._is_rebuild_due(at):
            self.rebuild_until = self.clock
            return
        if self.persistence and at > self.clock:
            self.persistence.journal.add_tick(at)
            self.persistence.facts.ticks += 1
        while self._timer <= at and not self.has_lapsed:
            self._run_timer(output)
        if not self.has_lapsed:
            loop.idle(self.ledger.memory, self.ledger.scratch.notices, at)
            collect(self.ledger, self.unsaved, output)
        self.hand_over(place, output)

    def hand_over(self, place: int, output: Output) -> None:
        """Moves the tracker's messages to the output, as caused by the record at that place."""
        output.add_topics(place, self.tracker.outbox)
        output.topic_posts += self.tracker.topic_posts
        self.tracker.topic_posts.clear()

    def forget(self, author: str) -> bool:
        """Says whether it knew them."""
        ledger, key = self.ledger, name_key(author)
        with self._counts_handed_on():
            is_known = erase_user(ledger.memory, key)
        if self.persistence:
            is_known |= self.persistence.forget(author)
        self.tracker.forget(author, key)
        return is_known

    def _is_rebuild_due(self, at: float) -> bool:
        state, posts = self.ledger.state, self.ledger.memory.post_ids.size[0]
        return bool(
            self.persistence and is_rebuild_due(state["history_posts"], posts, at - state["late_since"])
        )

    def _run_timer(self, output: Output) -> None:
        """Closes the day or reviews incidents, whichever is due first."""
        if self._timer == self.ledger.state["due"]:
            self._close_day(output)
        else:
            loop.idle(self.ledger.memory, self.ledger.scratch.notices, self._timer)
            collect(self.ledger, self.unsaved, output)
            self.tracker.review_incidents()

    def _close_day(self, output: Output) -> None:
        ledger, state = self.ledger, self.ledger.state
        self.tracker.membership.settle()
        counted = np.count_nonzero(used(ledger.memory.features)["today"])
        ledger.make_room({"tallies": int(counted), "segments": min(int(counted), MAX_SEGMENTS)})
        with self._counts_handed_on(is_closing=True):
            loop.close_day(ledger.memory, ledger.scratch, self._rules)
        state["due"] = ledger.calendar.start(ledger.today + 1)
        collect(self.ledger, self.unsaved, output)
        is_silent = ledger.today - state["posted_on"] > ledger.settings.retention_days
        self.has_lapsed = is_silent and not isinstance(self._method, NoMethod)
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
        self.tracker.membership.settle()
        with self._counts_handed_on():
            output.evicted += sweep(
                self.ledger.memory, window, rules.span, self.ledger.settings.retention_days
            )
        self.tracker.membership.index()

    @contextmanager
    def _counts_handed_on(self, is_closing: bool = False) -> Iterator[None]:
        """Around a step that changes the open day's counts, or their rows."""
        if self.unsaved:
            self.unsaved.count_today(self.ledger, is_closing)
        yield
        if self.unsaved:
            self.unsaved.skip_to(self.ledger)

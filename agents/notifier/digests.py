"""Puts each destination's digest in its outbox when it is due.

It runs beside the notifier agent, so that no page waits for the summaries of many boards. A digest and the
note that it is done are one guarded write, so it is made once, whoever else tries.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from agents import wall_clock
from agents.notifier.choosing import Audience
from agents.notifier.outbox import OutboxEntry
from agents.notifier.rules import MEMORIES, DestinationMemory, rank
from agents.notifier.schedule import ON_TIME, Covered, Span, last_due, span_of
from agents.notifier.sender import Sender
from agents.notifier.settings import NotifySettings
from agents.service import Service
from detection.messages import Mention, utc
from detection.settings import BoardSettings
from detection.summary.model import BoardSummary, ranked
from detection.summary.period import Period
from state.activity import mentions_between
from state.boards import BoardListing, board_names, board_table, read_listed, stale_boards
from state.mutes import read_mutes
from state.store import Store, StoreUnavailable
from state.summaries import summarise_periods
from streams.digest import digest

LOOK_SECONDS = 1.0
# After a stop, a digest waits this long for the missed posts to be counted, or this long for their sources.
CATCH_UP_SECONDS, SOURCES_SECONDS = 60.0, 900.0

# Destinations mostly cover the same spans, and then share the work.
Summaries = dict[tuple[str, Span], BoardSummary]


class Digests(Service):
    def __init__(
        self,
        store: Store,
        settings: NotifySettings,
        timezone: str,
        settings_of: Callable[[str], BoardSettings],
        home: Callable[[str], int],
        senders: Mapping[str, Sender],
        is_active: Callable[[], bool] = lambda: True,
    ) -> None:
        super().__init__()
        self._store = store
        self._settings = settings
        self._timezone = timezone
        self._settings_of = settings_of
        self._home = home
        self._senders = {url: its for url, its in senders.items() if settings.takes_digests(url)}
        self._is_active = is_active
        self._done = self._active_since = 0.0

    @Service.timer(LOOK_SECONDS, exec_first=True)
    async def _make_if_due(self) -> None:
        if not self._is_active():
            # Another worker makes the digests, and only the store will know how far it has got.
            self._done = self._active_since = 0.0
            return
        now = wall_clock.present(time.time()).earliest
        self._active_since = self._active_since or now
        with suppress(StoreUnavailable):
            await self.step(now, self._active_since)

    async def step(self, now: float, active_since: float = 0.0) -> None:
        """It asks the store nothing until the next digest is due."""
        due = last_due(self._settings, self._timezone, now)
        if due == self._done:
            return
        covered = {url: await self._covered(sender, due) for url, sender in self._senders.items()}
        if waiting := {url: its for url, its in covered.items() if its.until < due}:
            boards = await board_names(self._store)
            stale = await stale_boards(self._store, boards, now)
            if due < active_since and now < active_since + (SOURCES_SECONDS if stale else CATCH_UP_SECONDS):
                return
            listed = await read_listed(self._store, boards, self._home)
            mutes, shared = [*self._settings.mutes, *await read_mutes(self._store, now)], Summaries()
            for url, its in waiting.items():
                audience = Audience(url, self._settings, mutes, self._senders[url].is_pager)
                await self._make(audience, its, due, now, listed, stale, shared)
        self._done = due

    async def _covered(self, sender: Sender, due: float) -> Covered:
        """A new destination waits for the next digest. If the store was lost, this process may know."""

        def begin(memory: DestinationMemory) -> list[OutboxEntry]:
            memory.covered = memory.covered or Covered(self._done or due)
            return []

        return (await sender.outbox.decide(MEMORIES, DestinationMemory, begin)).covered or Covered(due)

    async def _make(
        self,
        audience: Audience,
        covered: Covered,
        due: float,
        now: float,
        listed: Mapping[str, BoardListing],
        stale: set[str],
        shared: Summaries,
    ) -> None:
        spans, next_covered, told = {}, Covered(due), list[str]()
        for board in filter(audience.wants_summary, listed):
            spans[board], goes_on_at = span_of(board, listed[board], covered, due)
            if goes_on_at < due:
                next_covered.late[board] = goes_on_at
        summaries, told_before = [], set(covered.mention_ids or ())
        for summary in await self._summaries(spans, shared):
            earlier = await self._earlier_mentions(summary) if covered.mention_ids is not None else []
            recent = utc(next_covered.late.get(summary.board, due) - ON_TIME)
            told += [found.mention_id for found in earlier + summary.mentions if found.created_at >= recent]
            mentions = [found for found in earlier if found.mention_id not in told_before] + summary.mentions
            summaries.append(audience.part_of(replace(summary, mentions=mentions)))
        next_covered.mention_ids = told
        word = partial(digest, ranked(summaries), self._settings.page_url, stale=stale, occasion=due)

        def send(memory: DestinationMemory) -> list[OutboxEntry]:
            if memory.covered != covered:
                return []
            topics = sorted(filter(audience.wants_topic, memory.digest.values()), key=rank)
            memory.covered, memory.digest = next_covered, {}
            return (
                [OutboxEntry(word(topics=topics), now)]
                if topics or (summaries and not audience.is_pager)
                else []
            )

        sender = self._senders[audience.destination]
        await sender.outbox.decide(MEMORIES, DestinationMemory, send)
        sender.woken.set()

    async def _summaries(self, spans: Mapping[str, Span], shared: Summaries) -> list[BoardSummary]:
        periods = {
            board: Period.between(self._settings_of(board).timezone, *span)
            for board, span in spans.items()
            if (board, span) not in shared
        }
        for summary in await summarise_periods(self._store, self._settings_of, periods):
            shared[summary.board, spans[summary.board]] = summary
        return [shared[board, span] for board, span in spans.items()]

    async def _earlier_mentions(self, summary: BoardSummary) -> list[Mention]:
        """Those that were written in time for the last digest, but may have arrived after it."""
        follow, since = self._settings_of(summary.board).follow, summary.since.timestamp()
        table = board_table(summary.board, "activity")
        earlier = await mentions_between(self._store, table, since - ON_TIME, since) if follow else []
        return [found for found in earlier if found.term in follow]

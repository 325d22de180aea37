"""Delivers one destination's outbox: claim a notification in the store, send it, and remove it.

The claim outlasts the attempt, so nobody else sends it meanwhile, not even across a handover. Only a kill
between the sending and the removal repeats a notification, and then under the same id.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from agents import metrics, wall_clock
from agents.notifier.outbox import Outbox, OutboxEntry
from agents.notifier.paged_incident import REMEMBER_PAGED
from agents.notifier.rules import PAGE_WITHIN
from agents.service import Service
from detection.records import DAY
from state.store import Conflict, StoreUnavailable
from streams.sinks import wording
from streams.sinks.sink import SEND_SECONDS, DeliveryError, Sink

log = logging.getLogger(__name__)

CLAIM_SECONDS = 2 * SEND_SECONDS
FIRST_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 300.0
GIVE_UP_SECONDS = DAY
# How often the outbox is read, since other processes may add entries or leave them behind.
LOOK_SECONDS = 2.0
WAKING = "emergency", "follow-up", "escalated"


class Sender(Service):
    def __init__(
        self,
        outbox: Outbox,
        sink: Sink,
        takes_digests: bool = True,
        is_active: Callable[[], bool] = lambda: True,
    ) -> None:
        super().__init__()
        self.outbox = outbox
        self.woken = asyncio.Event()
        self.is_pager = sink.is_pager
        self._sink = sink
        self._takes_digests = takes_digests
        self._is_active = is_active
        self._sending = asyncio.Lock()
        # An entry that was sent while the store was away, and what remains of it to send. It is stored first.
        self._unrecorded: tuple[OutboxEntry, OutboxEntry | None] | None = None

    async def on_stop(self) -> None:
        """An attempt that has begun is finished, or the next start would repeat it."""
        async with self._sending:
            await self.cancel_tasks()

    @Service.task
    async def _keep_sending(self) -> None:
        while not self.should_stop:
            self.woken.clear()
            wait_seconds = LOOK_SECONDS
            with suppress(StoreUnavailable, Conflict):
                if self._is_active() or self._unrecorded:
                    async with self._sending:
                        wait_seconds = await self.step(_now())
            with suppress(TimeoutError):
                async with asyncio.timeout(min(wait_seconds, LOOK_SECONDS)):
                    await self.woken.wait()

    async def step(self, now: float) -> float:
        """Makes at most one attempt, and returns the seconds until the next may be due."""
        await self._record()
        entries = await self._next_of_each_incident(await self.outbox.read())
        if due := [entry for entry in entries if entry.not_before <= now]:
            await self._attempt(min(due, key=_urgency), now)
            return 0.0
        return min((entry.not_before - now for entry in entries), default=LOOK_SECONDS)

    async def _next_of_each_incident(self, entries: list[OutboxEntry]) -> list[OutboxEntry]:
        """An all-clear that overtook its page would leave the pager's alert open for ever."""
        first: dict[str, OutboxEntry] = {}
        for entry in sorted(entries, key=_number):
            key = entry.notification.key
            if key in first and first[key].is_delivered:
                await self.outbox.remove(first.pop(key))
            first.setdefault(key, entry)
        return list(first.values())

    async def _attempt(self, entry: OutboxEntry, now: float) -> None:
        notification, age = entry.notification, now - entry.dated
        if entry.is_delivered:
            is_overdue, is_given_up = False, age > REMEMBER_PAGED
        else:
            # To a destination that holds the present state, a late page is still news.
            is_overdue = notification.kind in WAKING and age > PAGE_WITHIN and not self._sink.repeat_seconds
            is_given_up = bool(entry.attempts) and age > GIVE_UP_SECONDS
        if is_given_up or (is_overdue and not self._takes_digests):
            await self.outbox.remove(entry)
            metrics.notifications.labels(notification.kind, "dropped").inc()
            log.error("gave up on notifying %s: %s", self._sink.name, notification.title)
            return
        parts = self._sink.parts(wording.overdue(notification) if is_overdue else notification)
        part = parts[min(entry.parts_sent, len(parts) - 1)]
        entry.attempts += 1
        entry.not_before = now + CLAIM_SECONDS
        await self.outbox.update(entry)
        try:
            await self._sink.send(part)
        except DeliveryError as error:
            metrics.notifications.labels(part.kind, "failed").inc()
            backoff = min(FIRST_RETRY_SECONDS * 2 ** min(entry.attempts - 1, 20), MAX_RETRY_SECONDS)
            wait_seconds = max(backoff, error.wait_seconds)
            log.warning("could not notify %s: %s; next try in %.0f s", self._sink.name, error, wait_seconds)
            entry.not_before = max(now, _now()) + wait_seconds
            await self.outbox.update(entry)
        else:
            if not entry.is_delivered:
                metrics.notifications.labels(part.kind, "sent").inc()
                log.info("notified %s: %s", self._sink.name, part.title)
            self._unrecorded = entry, self._left_of(entry, len(parts), now)
            await self._record()

    def _left_of(self, sent: OutboxEntry, parts: int, now: float) -> OutboxEntry | None:
        """What remains to be sent: its further parts, its next repeat, or nothing."""
        incident, repeat_seconds = sent.notification.incident, self._sink.repeat_seconds
        if sent.parts_sent + 1 < parts:
            return replace(sent, parts_sent=sent.parts_sent + 1, attempts=0, not_before=0.0)
        if repeat_seconds and incident and not incident.is_over:
            return replace(sent, is_delivered=True, attempts=0, not_before=now + repeat_seconds)
        return None

    async def _record(self) -> None:
        if self._unrecorded:
            sent, left = self._unrecorded
            # After a conflict, another process has taken it over.
            with suppress(Conflict):
                await (self.outbox.update(left) if left else self.outbox.remove(sent))
            self._unrecorded = None


def _number(entry: OutboxEntry) -> int:
    return entry.notification.incident.number if entry.notification.incident else 0


def _urgency(entry: OutboxEntry) -> tuple[bool, bool, float]:
    return entry.is_delivered, entry.notification.kind != "emergency", entry.dated


def _now() -> float:
    """A wall clock that has jumped ahead must not make an entry overdue, or put off its next attempt."""
    return wall_clock.present(time.time()).earliest

"""Delivers one destination's outbox: claim a notification in the store, send it, and remove it.

The claim outlasts the attempt, so nobody else sends it meanwhile, not even across a handover. Only a kill
between the sending and the removal repeats a notification, and then under the same id.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from agents import metrics, wall_clock
from agents.notifier.outbox import Outbox, Parcel
from agents.notifier.rules import PAGE_WITHIN
from detection.records import DAY
from state.store import Conflict, StoreUnavailable
from streams.sinks import wording
from streams.sinks.sink import SEND_SECONDS, DeliveryError, Sink

log = logging.getLogger(__name__)

CLAIM_SECONDS = 2 * SEND_SECONDS
FIRST_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 300.0
GIVE_UP_SECONDS = DAY
# For what other processes put in the outbox or leave there.
LOOK_SECONDS = 2.0


class Courier:
    def __init__(self, outbox: Outbox, sink: Sink, takes_digests: bool = True) -> None:
        self.outbox = outbox
        self.woken = asyncio.Event()
        self._sink = sink
        self._takes_digests = takes_digests
        # What was sent while the store was away. It is removed before anything else is done.
        self._unrecorded: Parcel | None = None

    async def run(self, is_active: Callable[[], bool]) -> None:
        """Runs until cancelled, but finishes an attempt that has begun."""
        while True:
            self.woken.clear()
            wait_seconds = LOOK_SECONDS
            with suppress(StoreUnavailable, Conflict):
                if is_active() or self._unrecorded:
                    step = asyncio.create_task(self.step(_now()))
                    try:
                        wait_seconds = await asyncio.shield(step)
                    finally:
                        while not step.done():
                            with suppress(asyncio.CancelledError):
                                await asyncio.wait([step])
            with suppress(TimeoutError):
                async with asyncio.timeout(min(wait_seconds, LOOK_SECONDS)):
                    await self.woken.wait()

    async def step(self, now: float) -> float:
        """Makes at most one attempt, and returns the seconds until the next may be due."""
        await self._record()
        parcels = await self.outbox.read()
        if due := [parcel for parcel in parcels if parcel.not_before <= now]:
            await self._attempt(min(due, key=lambda it: (it.notification.kind != "emergency", it.dated)), now)
            return 0.0
        return min((parcel.not_before - now for parcel in parcels), default=LOOK_SECONDS)

    async def _attempt(self, parcel: Parcel, now: float) -> None:
        notification = parcel.notification
        is_overdue = notification.kind in ("emergency", "follow-up") and now - parcel.dated > PAGE_WITHIN
        if (is_overdue and not self._takes_digests) or (
            parcel.attempts and now - parcel.dated > GIVE_UP_SECONDS
        ):
            await self.outbox.remove(parcel)
            metrics.notifications.labels(notification.kind, "dropped").inc()
            log.error("gave up on notifying %s: %s", self._sink.name, notification.title)
            return
        notification = wording.overdue(notification) if is_overdue else notification
        parcel.attempts += 1
        parcel.not_before = now + CLAIM_SECONDS
        await self.outbox.update(parcel)
        try:
            await self._sink.send(notification)
        except DeliveryError as error:
            metrics.notifications.labels(notification.kind, "failed").inc()
            backoff = min(FIRST_RETRY_SECONDS * 2 ** min(parcel.attempts - 1, 20), MAX_RETRY_SECONDS)
            wait_seconds = max(backoff, error.wait_seconds)
            log.warning("could not notify %s: %s; next try in %.0f s", self._sink.name, error, wait_seconds)
            parcel.not_before = max(now, _now()) + wait_seconds
            await self.outbox.update(parcel)
        else:
            metrics.notifications.labels(notification.kind, "sent").inc()
            log.info("notified %s: %s", self._sink.name, notification.title)
            self._unrecorded = parcel
            await self._record()

    async def _record(self) -> None:
        if self._unrecorded:
            await self.outbox.remove(self._unrecorded)
            self._unrecorded = None


def _now() -> float:
    """A wall clock that has jumped ahead must not make a parcel overdue, or put off its next attempt."""
    return wall_clock.present(time.time()).earliest

"""The notifier agent: events in, notifications into each destination's outbox."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from agents.notifier.deciding import DecidingProcessor, Undecided
from agents.notifier.digests import Digests
from agents.notifier.freshness import Freshness, freshness
from agents.notifier.mentions import MentionProcessor
from agents.notifier.outbox import Outbox, OutboxEntry, revise
from agents.notifier.paged_incident import PagedIncident
from agents.notifier.rules import MEMORIES, DestinationMemory, Rules
from agents.notifier.sender import Sender
from agents.notifier.settings import NotifySettings
from agents.pipeline import Pipeline
from agents.wall_clock import Present
from detection.messages import Event
from detection.records import Mute
from state.live_from import read_live_from
from state.mutes import read_mutes
from state.store import Store, Writes
from streams.topics import EVENTS, MENTIONS

# A destination that takes everything and is sent nothing. The metrics show the incidents that it was paged
# for, so that alerts from Prometheus match the notifications.
METRICS = "metrics"


class NotifierProcessor(DecidingProcessor[Event]):
    # What a destination that takes everything has been paged for.
    incidents: Sequence[PagedIncident] = ()

    async def _decide(self, undecided: list[Undecided[Event]], present: Present) -> float:
        live_from = await read_live_from(self._store, {one.record.board for one in undecided})
        events = [
            (
                one.record,
                freshness(one.record, present, one.arrived, live_from.get(one.record.board)),
                one.rebuilding,
            )
            for one in undecided
        ]
        # What is forgotten or sent too early cannot be taken back, so timers go by the earlier time.
        now = present.earliest
        mutes = await read_mutes(self._store, now)
        all_rules = [await self._decide_for(url, events, mutes, now) for url in (*self._senders, METRICS)]
        self.incidents = all_rules[-1].memory.incidents
        return min(rules.next_due for rules in all_rules)

    async def _decide_for(
        self, destination: str, events: list[tuple[Event, Freshness, bool]], mutes: list[Mute], now: float
    ) -> Rules:
        sender = self._senders.get(destination)
        key = sender.outbox.key if sender else METRICS
        settings = self._settings if sender else replace(self._settings, to=(METRICS,), digest_at=())
        rules: Rules
        entries: list[OutboxEntry] = []

        def apply(memory: DestinationMemory) -> Writes:
            nonlocal rules, entries
            rules = Rules(destination, settings, memory, mutes)
            entries = [
                OutboxEntry(page, fresh.since if page.incident and page.incident.number == 1 else now)
                for event, fresh, rebuilding in events
                if (page := rules.take(event, now, fresh, told_before=rebuilding))
            ]
            entries += [OutboxEntry(notification, now) for notification in rules.release(now)]
            return sender.outbox.adding(*entries) if sender else {}

        await revise(self._store, MEMORIES, key, DestinationMemory, apply)
        if sender and entries:
            sender.woken.set()
        return rules


def add_notifier(app: Pipeline, settings: NotifySettings, timezone: str, *, sending: bool = True) -> None:
    """Adds its agents and, unless their notifications are to stay in the store, the services that send."""

    def is_active() -> bool:
        """Only the process that owns the events' one partition sends."""
        return any(app.processors(NotifierProcessor))

    store = app.store
    senders = {url: _sender(store, url, settings, is_active) for url in settings.destinations}
    app.add_agent("notifier", EVENTS, lambda _: NotifierProcessor(store, settings, senders))
    if senders and settings.mentions == "at-once":
        app.add_agent("mentions", MENTIONS, lambda _: MentionProcessor(store, settings, senders))
    if sending:
        for sender in senders.values():
            app.service(sender)
        if senders and settings.digest_at:
            app.service(
                Digests(store, settings, timezone, app.settings_of, app.broker.home, senders, is_active)
            )


def _sender(store: Store, url: str, settings: NotifySettings, is_active: Callable[[], bool]) -> Sender:
    # Apprise is slow to load, and a worker without destinations needs none of it.
    from streams.sinks.services import open_sink

    return Sender(Outbox(store, url), open_sink(url), settings.takes_digests(url), is_active)

"""The classifier agent: one event for each topic message."""

import time
from collections import OrderedDict
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct, msgpack

from agents import wall_clock
from agents.history import History, without
from agents.processor import PendingChanges, Processor
from detection.classifier import Classifier, Label
from detection.messages import Event, Topic
from detection.settings import BoardSettings
from state.draft import Draft
from state.events import Typed, Typing, event_changes, label_histories, live_events, note_type
from state.store import Changes, Store
from streams.broker import Batch, Outbox
from streams.topics import EVENTS, Forgotten

# How many closed topics a partition remembers, to recognise their repeats.
MAX_CLOSED = 10_000
# No topic lives this long in silence. One that does was lost with the burst agent's state.
ORPHANED_AFTER = timedelta(days=70)


class Seen(Struct, gc=False):
    """A topic's last message, and its offset. There is no label once the board has been forgotten."""

    board: str
    version: int
    label: Label | None
    offset: int


class ClassifierProcessor(Processor[Topic | Forgotten]):
    def __init__(
        self,
        partition: int,
        store: Store,
        classifier: Classifier,
        settings_of: Callable[[str], BoardSettings] = lambda _: BoardSettings(),
    ) -> None:
        # The latest event of each live topic, by board and topic id.
        self.live: dict[str, dict[str, Event]] = {}
        self._table = f"classifier:{partition}"
        self._store = store
        self._classifier = classifier
        self._history = History(partition, store, settings_of)
        self._seen: dict[str, Seen] = {}
        self._histories: dict[str, list[Typing]] = {}
        self._closed: OrderedDict[str, None] = OrderedDict()
        self._changed: dict[str, Event | None] = {}

    async def load(self) -> None:
        stored = await self._store.read(self._table)
        self._seen = {topic_id: msgpack.decode(seen, type=Seen) for topic_id, seen in stored.items()}
        self._closed = OrderedDict.fromkeys(sorted(stored, key=lambda topic_id: self._seen[topic_id].offset))
        for event in await live_events(self._store, stored.keys()):
            self.live.setdefault(event.board, {})[event.topic_id] = event
            del self._closed[event.topic_id]
        self._histories = await label_histories(self._store, stored.keys() - self._closed.keys())
        await self._history.load()

    async def process(self, batch: Batch[Topic | Forgotten]) -> Outbox:
        events = []
        for message, offset in zip(batch.records, batch.offsets, strict=True):
            if isinstance(message, Forgotten):
                self._forget(message.board, message.author)
            elif event := self._classify(message, offset):
                events.append(event)
        return {EVENTS: events}

    async def caught_up(self, now: float) -> Outbox:
        await self._history.expire(wall_clock.present(now).earliest)
        return {}

    def snapshot(self) -> PendingChanges:
        changed, self._changed = self._changed, {}
        seen = {key: msgpack.encode(self._seen[key]) if key in self._seen else None for key in changed}
        captured = {self._table: seen, **event_changes(changed, self._histories)}
        edits = self._history.take_edits()

        async def changes() -> Changes:
            draft = Draft(self._store)
            for edit in edits:
                await edit(draft)
            return captured | draft.changes

        return changes

    def typed_topics(self) -> list[tuple[Event, datetime]]:
        """The latest event of each live topic, and when the topic took its present type."""
        events = (event for board in self.live.values() for event in board.values())
        return [(event, self._histories[event.topic_id][-1].at) for event in events]

    def _classify(self, topic: Topic, offset: int) -> Event | None:
        """None for a message that the burst agent has repeated after a crash."""
        seen = self._seen.get(topic.topic_id)
        # The posts of a forgotten board may be sent again, and then found the same topics anew.
        reborn = seen and seen.label is None and topic.version == 1
        if seen and topic.version <= seen.version and not reborn:
            return None
        event, label = self._classifier.label(topic, seen.label if seen else None)
        self._seen[topic.topic_id] = Seen(topic.board, topic.version, label, offset)
        self._keep(event)
        note_type(self._histories.setdefault(topic.topic_id, []), event)
        if event.change == "closed":
            self._close(event)
        elif event.change == "opened":
            for other in list(self.live[event.board].values()):
                if other.at < event.at - ORPHANED_AFTER:
                    self._close(other)
        return event

    def _forget(self, board: str, author: str) -> None:
        for event in list(self.live.get(board, {}).values()):
            if author:
                self._keep(without(event, author))
            else:
                self._close(event)
        for topic_id, seen in self._seen.items():
            if seen.board == board and not author:
                seen.label = None
                self._changed[topic_id] = None
        self._history.forget(board, author)

    def _keep(self, event: Event) -> None:
        self.live.setdefault(event.board, {})[event.topic_id] = self._changed[event.topic_id] = event
        self._closed.pop(event.topic_id, None)

    def _close(self, event: Event) -> None:
        del self.live[event.board][event.topic_id]
        self._history.add(Typed(event, self._histories.pop(event.topic_id, [])), time.time())
        if not self.live[event.board]:
            del self.live[event.board]
        self._closed[event.topic_id] = self._changed[event.topic_id] = None
        if len(self._closed) > MAX_CLOSED:
            oldest, _ = self._closed.popitem(last=False)
            del self._seen[oldest]
            self._changed[oldest] = None

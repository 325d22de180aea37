"""The classifier agent: one event for each topic message."""

import time
from collections import OrderedDict
from collections.abc import Callable
from datetime import datetime, timedelta

from msgspec import Struct, msgpack

from agents import wall_clock
from agents.history import History, without
from agents.processor import PendingWrites, Processor
from detection.classifier import Classifier, Label
from detection.messages import Event, Topic
from detection.settings import BoardSettings
from state.events import TypeChange, TypedTopic, event_changes, label_histories, live_events, note_type
from state.store import Store, Writes
from state.write_buffer import WriteBuffer
from streams.broker import Messages, PolledBatch
from streams.topics import EVENTS, Forgotten

# How many closed topics a partition remembers, to recognise their repeats.
MAX_CLOSED = 10_000
# No topic lives this long in silence. One that does was lost with the burst agent's state.
ORPHANED_AFTER = timedelta(days=70)


class LastMessage(Struct, gc=False):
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
        self._seen: dict[str, LastMessage] = {}
        self._histories: dict[str, list[TypeChange]] = {}
        self._closed: OrderedDict[str, None] = OrderedDict()
        self._changed: dict[str, Event | None] = {}

    async def load(self) -> None:
        stored = await self._store.read(self._table)
        self._seen = {topic_id: msgpack.decode(seen, type=LastMessage) for topic_id, seen in stored.items()}
        self._closed = OrderedDict.fromkeys(sorted(stored, key=lambda topic_id: self._seen[topic_id].offset))
        for event in await live_events(self._store, stored.keys()):
            self.live.setdefault(event.board, {})[event.topic_id] = event
            del self._closed[event.topic_id]
        self._histories = await label_histories(self._store, stored.keys() - self._closed.keys())
        await self._history.load()

    async def process(self, batch: PolledBatch[Topic | Forgotten]) -> Messages:
        events = []
        for message, offset in zip(batch.records, batch.offsets, strict=True):
            if isinstance(message, Forgotten):
                self._forget(message.board, message.author)
            elif event := self._classify(message, offset):
                events.append(event)
        return {EVENTS: events}

    async def caught_up(self, now: float) -> Messages:
        await self._history.expire(wall_clock.present(now).earliest)
        return {}

    def snapshot(self) -> PendingWrites:
        changed, self._changed = self._changed, {}
        seen = {key: msgpack.encode(self._seen[key]) if key in self._seen else None for key in changed}
        captured = {self._table: seen, **event_changes(changed, self._histories)}
        edits = self._history.take_edits()

        async def changes() -> Writes:
            buffer = WriteBuffer(self._store)
            for edit in edits:
                await edit(buffer)
            return captured | buffer.changes

        return changes

    def typed_topics(self) -> list[tuple[Event, datetime]]:
        """The latest event of each live topic, and when the topic took its present type."""
        events = (event for board in self.live.values() for event in board.values())
        return [(event, self._histories[event.topic_id][-1].at) for event in events]

    def _classify(self, topic: Topic, offset: int) -> Event | None:
        """None for a message that the burst agent has repeated after a crash."""
        seen = self._seen.get(topic.topic_id)
        # The posts of a forgotten board may be sent again, and then give topics with the same ids.
        is_found_again = seen and seen.label is None and topic.version == 1
        if seen and topic.version <= seen.version and not is_found_again:
            return None
        event, label = self._classifier.label(topic, seen.label if seen else None)
        self._seen[topic.topic_id] = LastMessage(topic.board, topic.version, label, offset)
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
        self._history.add(TypedTopic(event, self._histories.pop(event.topic_id, [])), time.time())
        if not self.live[event.board]:
            del self.live[event.board]
        self._closed[event.topic_id] = self._changed[event.topic_id] = None
        if len(self._closed) > MAX_CLOSED:
            oldest, _ = self._closed.popitem(last=False)
            del self._seen[oldest]
            self._changed[oldest] = None

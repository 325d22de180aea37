"""The topics that a run found, for the table that ends it, its report and its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import reduce

from msgspec.structs import replace

from agents.history import without
from detection.messages import EVENT_TYPES, Event, Topic
from state.events import TypeChange, note_type
from streams.topics import Forgotten


class Findings:
    """Each topic at its peak: its last event, which shows it at its best, with the gravest type it had."""

    def __init__(self, is_wanted: Callable[[Event], bool] = lambda _topic: True) -> None:
        self._is_wanted = is_wanted
        self.labels: dict[str, list[TypeChange]] = {}
        self._topics: dict[str, Event] = {}
        # By board, the authors to forget in the order of the requests. An empty name is the whole board.
        self._forgotten: defaultdict[str, list[str]] = defaultdict(list)
        # By topic id, how many of them came before the topic closed. The detector has dealt with those.
        self._forgotten_at_close: dict[str, int] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            note_type(self.labels.setdefault(event.topic_id, []), event)
            gravest = max(event, self._topics.get(event.topic_id, event), key=_gravity)
            self._topics[event.topic_id] = replace(
                event, type=gravest.type, probabilities=gravest.probabilities
            )

    def note_forgetting(self, messages: Iterable[Topic | Forgotten]) -> None:
        """Takes the stream of topics, since that of events has no requests to forget."""
        for message in messages:
            if isinstance(message, Forgotten):
                self._forgotten[message.board].append(message.author)
            elif message.change == "closed":
                self._forgotten_at_close[message.topic_id] = len(self._forgotten[message.board])

    def ranked(self) -> list[Event]:
        """Topics that were ever emergencies first, then by the outbreak power of their best day."""
        topics = filter(None, map(self._after_forgetting, filter(self._is_wanted, self._topics.values())))
        return sorted(topics, key=lambda event: (event.type != "emergency", -max(event.series.values)))

    def _after_forgetting(self, event: Event) -> Event | None:
        authors = self._forgotten[event.board]
        later = authors[self._forgotten_at_close.get(event.topic_id, len(authors)) :]
        return None if "" in later else reduce(without, later, event)


def _gravity(event: Event) -> tuple[int, float]:
    return -EVENT_TYPES.index(event.type), event.probabilities[event.type]

"""The topics that a run found, for the table that ends it, its report and its tables."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from detection.messages import EVENT_TYPES, Event
from state.events import TypeChange, note_type


class Findings:
    """Each topic at its peak: its last event, which shows it at its best, with the gravest type it had."""

    def __init__(self, is_wanted: Callable[[Event], bool] = lambda _topic: True) -> None:
        self._is_wanted = is_wanted
        self.labels: dict[str, list[TypeChange]] = {}
        self._topics: dict[str, Event] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            note_type(self.labels.setdefault(event.topic_id, []), event)
            gravest = max(event, self._topics.get(event.topic_id, event), key=_gravity)
            self._topics[event.topic_id] = replace(
                event, type=gravest.type, probabilities=gravest.probabilities
            )

    def ranked(self) -> list[Event]:
        """Topics that were ever emergencies first, then by the outbreak power of their best day."""
        topics = filter(self._is_wanted, self._topics.values())
        return sorted(topics, key=lambda event: (event.type != "emergency", -max(event.series.values)))


def _gravity(event: Event) -> tuple[int, float]:
    return -EVENT_TYPES.index(event.type), event.probabilities[event.type]

"""What a run found, for the table that ends it and for its report."""

from collections.abc import Iterable

from msgspec.structs import replace

from detection.messages import EVENT_TYPES, Event
from state.events import Typing, note_type

FINAL_FIELDS = "change", "series", "post_count", "thread_count", "author_count"


class Summary:
    """One event for each topic: its final size and series, and its words from when it mattered most."""

    def __init__(self) -> None:
        self.labels: dict[str, list[Typing]] = {}
        self._latest: dict[str, Event] = {}
        self._peaks: dict[str, Event] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._latest[event.topic_id] = event
            note_type(self.labels.setdefault(event.topic_id, []), event)
            if _weight(event) >= _weight(self._peaks.get(event.topic_id, event)):
                self._peaks[event.topic_id] = event

    def ranked(self) -> list[Event]:
        """Topics that were ever emergencies first, then by the outbreak power of their best day."""
        topics = [
            replace(peak, **{field: getattr(self._latest[key], field) for field in FINAL_FIELDS})
            for key, peak in self._peaks.items()
        ]
        return sorted(topics, key=lambda event: (event.type != "emergency", -max(event.series.values)))


def _weight(event: Event) -> tuple[int, float]:
    return -EVENT_TYPES.index(event.type), sum(term.score for term in event.terms)

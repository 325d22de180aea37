"""What a run found, for the table that ends it."""

from collections.abc import Iterable

from msgspec.structs import replace

from detection.messages import EVENT_TYPES, Event


class Summary:
    """One event for each topic: its final size and series, and its words from when it mattered most."""

    def __init__(self) -> None:
        self._latest: dict[str, Event] = {}
        self._peaks: dict[str, Event] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._latest[event.topic_id] = event
            if _weight(event) >= _weight(self._peaks.get(event.topic_id, event)):
                self._peaks[event.topic_id] = event

    def ranked(self) -> list[Event]:
        """Topics that were ever emergencies first, then by their total outbreak power."""
        topics = [
            replace(peak, series=self._latest[key].series, post_count=self._latest[key].post_count)
            for key, peak in self._peaks.items()
        ]
        return sorted(topics, key=lambda event: (event.type != "emergency", -sum(event.series.values)))


def _weight(event: Event) -> tuple[int, float]:
    return -EVENT_TYPES.index(event.type), sum(term.score for term in event.terms)

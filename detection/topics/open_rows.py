"""The open topics as rows for the compiled loop. Of a board's hundreds, only changed ones are made anew."""

from collections.abc import Callable, Iterable
from itertools import islice
from struct import Struct

import numpy as np

from detection.jit.tables import Rows
from detection.kernel.joining import TERM, TOPIC
from detection.text.meaning import DIMENSIONS
from detection.topics.series import is_dormant
from detection.topics.tracked import TopicRegistry, Tracked
from detection.topics.vectors import Vector

# The terms of a topic's centre that other posts are matched by.
MATCHED_TERMS = 15
# A row of TOPIC. numpy would take five times as long.
_TOPIC = Struct(f"=qqd{DIMENSIONS}s")

# The size at which a topic's next message is due, and the time from which any new post makes it so.
Due = Callable[[Tracked], tuple[float, float]]


class OpenRows:
    def __init__(self, registry: TopicRegistry, due: Due) -> None:
        self.topics: Rows = np.zeros(0, TOPIC)
        self.terms: Rows = np.zeros(0, TERM)
        # The numbers of the topics whose rows are out of date.
        self.changed = set(registry.open)
        self._registry, self._due = registry, due
        # By topic, the centre that its terms were made from. A dormant topic has none.
        self._centres: dict[int, Vector | None] = {}

    def update(self) -> None:
        """Most changes are only to when a topic is due, and those are made in place."""
        moved = set()
        for number in self.changed:
            topic = self._registry.open.get(number)
            if topic and number in self._centres and self._centres[number] is _matched_centre(topic):
                place = int(self.topics["key"].searchsorted(number))
                _TOPIC.pack_into(self.topics.view(np.uint8).data, place * _TOPIC.size, *self._fields(topic))
            else:
                moved.add(number)
        self.changed.clear()
        if moved:
            self._replace(moved)

    def rows_of(self, topics: Iterable[Tracked]) -> Rows:
        return np.frombuffer(bytearray().join([_TOPIC.pack(*self._fields(topic)) for topic in topics]), TOPIC)

    def _replace(self, numbers: set[int]) -> None:
        registry = self._registry
        topics = [registry.open[number] for number in numbers if number in registry.open]
        for number in numbers:
            self._centres.pop(number, None)
        self._centres |= {topic.number: _matched_centre(topic) for topic in topics}
        is_kept = np.ones(registry.count + 1, bool)
        is_kept[list(numbers)] = False
        terms = [terms_of(topic) for topic in topics if not is_dormant(topic)]
        self.topics = _merged(self.topics.compress(is_kept[self.topics["key"]]), self.rows_of(topics))
        self.terms = _merged(self.terms.compress(is_kept[self.terms["topic"]]), *terms)

    def _fields(self, topic: Tracked) -> tuple[int, float, float, bytes]:
        size, at = self._due(topic)
        return topic.number, min(size - topic.size, 2**62), at, topic.meaning


def _matched_centre(topic: Tracked) -> Vector | None:
    return None if is_dormant(topic) else topic.centre


def terms_of(topic: Tracked) -> Rows:
    """In order of key."""
    strongest, usual = sorted(islice(topic.centre.items(), MATCHED_TERMS)), topic.usual_shares
    return np.array(
        [(key, topic.number, weight**2, usual.get(key, 1)) for key, weight in strongest if weight], TERM
    )


def _merged(*parts: Rows) -> Rows:
    """In order of key. They are joined as bytes, since numpy would do it field by field."""
    rows = np.frombuffer(b"".join([part.view(np.uint8).data for part in parts]), parts[0].dtype)
    return rows.take(rows["key"].argsort(kind="stable"))

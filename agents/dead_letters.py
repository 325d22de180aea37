"""Dead letters in the log, so that a broken producer is noticed and cannot flood it."""

import logging
import math
from collections import Counter
from collections.abc import Iterable

from detection.messages import DeadLetter

log = logging.getLogger(__name__)
# A command that keeps no log, such as `replay`, tells of them itself.
log.addHandler(logging.NullHandler())

QUIET_SECONDS = 60


class DeadLetterLog:
    """At most a line a minute for each label, of which there are few."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, DeadLetter] = {}
        self._logged_at: dict[str, float] = {}

    def note(self, letters: Iterable[DeadLetter], now: float) -> None:
        """Call it without any too, so that the last ones are told."""
        for letter in letters:
            label = letter.reason.partition(":")[0]
            self._counts[label] += 1
            self._examples.setdefault(label, letter)
        for label in list(self._counts):
            if now >= self._logged_at.get(label, -math.inf) + QUIET_SECONDS:
                first, self._logged_at[label] = self._examples.pop(label), now
                log.warning(
                    "dead letters: %d, the first at %s %s: %s",
                    *(self._counts.pop(label), first.source, first.position, first.reason),
                )

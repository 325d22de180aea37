"""What a board remembers of its incidents, beside what their messages say. A new field needs a default."""

from math import inf

from msgspec import Struct


class Course(Struct, kw_only=True):
    """How one incident has gone."""

    # When it is next looked at, by the board's clock.
    review_at: float = inf
    # The number of the last step that a message has had.
    told_step: int = 0
    # When it last opened or ended, and how often it has come back.
    changed_at: float
    comebacks: int = 0
    # The people who had reported it when it last paged, or was dismissed.
    told_voices: int = 0
    has_escalated: bool = False
    # How busy the board is in each hour of the day in UTC, where 1 is the mean.
    rhythm: list[float]
    # The most reports that each of the all-clear's windows has held.
    peaks: list[int] = []


class Dismissal(Struct, gc=False):
    """A false alarm: its terms by their keys, its meaning, and the log-odds of the evidence for it."""

    topic_id: str
    at: float
    centre: dict[int, float]
    meaning: bytes
    margin: float

"""What a board remembers of its incidents, beside what their messages say. A new field needs a default."""

from math import inf

from msgspec import Struct

from detection.messages import Incident


class Progress(Struct, kw_only=True):
    """How one incident has gone. Its times are by the board's clock."""

    incident: Incident
    # The number of the last step that a message has carried.
    sent_step: int = 0
    review_at: float = inf
    # When it last opened or ended, and the time from which its reports count.
    changed_at: float
    counted_from: float
    # The people who had reported it within a day when it last opened, or was dismissed.
    known_voices: int = 0
    # The most that each of the all-clear's windows has held since it last opened.
    peaks: list[int] = []
    comebacks: int = 0
    has_escalated: bool = False


class Dismissal(Struct, gc=False):
    """A false alarm: its terms by key, its meaning, and what it takes off the log-odds of its like."""

    topic_id: str
    at: float
    centre: dict[int, float]
    meaning: bytes
    handicap: float

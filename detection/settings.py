"""What can be set for each board."""

from typing import Annotated
from zoneinfo import available_timezones

from msgspec import Meta, Struct

from detection.messages import Method

Weight = Annotated[int, Meta(ge=0, le=100)]
Positive = Annotated[float, Meta(gt=0)]
Deviation = Annotated[float, Meta(ge=-1, le=1)]


class PaperSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The constants of Chen 2009. The counts, daily segments and communities of both methods use them."""

    title_weight: Weight = 5
    opening_weight: Weight = 2
    reply_weight: Weight = 1
    starter_weight: Weight = 5
    replier_weight: Weight = 1
    span_days: Annotated[int, Meta(ge=3, le=60)] = 10
    term_sum: Positive = 110.0
    term_dev: Deviation = 0.3
    user_sum: Positive = 20.0
    user_dev: Deviation = 0.35
    alpha: Positive = 0.16
    max_cost: Annotated[float, Meta(gt=1)] = 2.4


class BoardSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    method: Method = "live"
    timezone: str = "UTC"
    retention_days: Annotated[int, Meta(ge=3, le=3660)] = 70
    history_days: Annotated[int, Meta(ge=0, le=3660)] = 365
    sensitivity: Annotated[float, Meta(ge=0.25, le=4)] = 1.0
    stop_words: tuple[str, ...] = ()
    trouble_words: tuple[str, ...] = ()
    follow: Annotated[tuple[Annotated[str, Meta(max_length=200)], ...], Meta(max_length=1000)] = ()
    # A folder that `burstwatch fit` wrote, in place of the shipped models.
    detector_model: str | None = None
    paper: PaperSettings = PaperSettings()

    def __post_init__(self) -> None:
        if self.timezone != "UTC" and self.timezone not in available_timezones():
            raise ValueError(f"unknown time zone {self.timezone!r}; use a name such as Europe/Berlin")
        if self.retention_days < self.paper.span_days:
            raise ValueError("retention_days must be at least paper.span_days")
        for phrase in self.follow:
            if not any(sign.isalnum() and sign <= "\uffff" for sign in phrase) or "://" in phrase:
                raise ValueError(f"`follow` takes words and phrases, and {phrase!r} is neither")

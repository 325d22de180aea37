"""The section [fields] of burstwatch.toml."""

from msgspec import Struct, structs

from streams.formats.dates import date_style
from streams.formats.rows import USUAL_NAMES


class FieldSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """For posts on Kafka: the key that holds each field, where the usual names do not find it."""

    id: str | None = None
    board: str | None = None
    created_at: str | None = None
    text: str | None = None
    title: str | None = None
    thread_id: str | None = None
    author: str | None = None
    url: str | None = None
    # Keys that have a usual name, but mean something else.
    ignore: tuple[str, ...] = ()
    date_format: str | None = None
    # Of times that name none.
    date_zone: str | None = None

    def __post_init__(self) -> None:
        date_style(self.date_format, self.date_zone)
        if ours := set(self.ignore) & {*USUAL_NAMES, "burstwatch"}:
            raise ValueError(f"`{min(ours)}` is burstwatch's own name, and cannot be ignored")

    @property
    def columns(self) -> dict[str, str]:
        return {field: key for field, key in structs.asdict(self).items() if key and field in USUAL_NAMES}

"""What a user can say about files when the defaults do not fit."""

from typing import Any

from msgspec import Struct, structs

from streams.formats.dates import DateStyle, date_style
from streams.formats.rows import USUAL_NAMES


class ReadOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    as_is: bool = False
    # Puts every post on this board.
    board: str | None = None
    # A post's field -> the column or JSON key that holds it.
    columns: dict[str, str] = {}
    # "day-first", "month-first" or a strptime pattern.
    date_format: str | None = None
    # The zone of times that name none.
    date_zone: str | None = None
    encoding: str | None = None
    # How much to sort in memory before spilling to disk.
    sort_bytes: int = 96_000_000

    def __post_init__(self) -> None:
        if unknown := self.columns.keys() - USUAL_NAMES.keys():
            raise ValueError(f"{min(unknown)!r} is not a field of a post: use {', '.join(USUAL_NAMES)}")
        date_style(self.date_format, self.date_zone)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{self.encoding!r} is not a text encoding; try cp1252 or gb18030") from None

    @property
    def dates(self) -> DateStyle:
        return date_style(self.date_format, self.date_zone)

    def given(self) -> dict[str, Any]:
        usual = structs.asdict(ReadOptions())
        return {name: value for name, value in structs.asdict(self).items() if value != usual[name]}

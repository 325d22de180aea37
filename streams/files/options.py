"""What a user can say about files when the defaults do not fit."""

from msgspec import Struct


class ReadOptions(Struct, frozen=True, kw_only=True):
    as_is: bool = False
    # Puts every post on this board.
    board: str | None = None
    # A post's field -> the column or JSON key that holds it.
    columns: dict[str, str] = {}
    # "day-first", "month-first" or a strptime pattern.
    date_format: str | None = None
    encoding: str | None = None
    # How much to sort in memory before spilling to disk.
    sort_bytes: int = 96_000_000

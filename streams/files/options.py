"""What a user can say about files when the defaults do not fit."""

from typing import Any

from msgspec import Struct, structs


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

    def given(self) -> dict[str, Any]:
        usual = structs.asdict(ReadOptions())
        return {name: value for name, value in structs.asdict(self).items() if value != usual[name]}

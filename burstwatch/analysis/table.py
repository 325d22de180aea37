"""Rows that need no library, and become a data frame or a CSV file on request."""

import csv
import html
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from burstwatch.terminal import plain

if TYPE_CHECKING:
    import pandas
    import polars

SHOWN_ROWS = 10
SHOWN_LENGTH = 60

# A spreadsheet takes a cell that starts like this for a formula.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_PANDAS_TYPES = {
    str: "string",
    int: "Int64",
    float: "float64",
    date: "datetime64[us]",
    datetime: "datetime64[us, UTC]",
}


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict. `columns` gives their keys and types, even if there is no row.

    A missing value is None, and times are in UTC.
    """

    def __init__(self, columns: Mapping[str, type], rows: Iterable[Sequence[Any]] = ()) -> None:
        super().__init__(dict(zip(columns, row, strict=True)) for row in rows)
        self.columns = dict(columns)

    def to_pandas(self) -> "pandas.DataFrame":
        """Needs pandas. Days become times at midnight, since it has no type for them."""
        import pandas

        return pandas.DataFrame(
            {
                name: pandas.Series([row[name] for row in self], dtype=_PANDAS_TYPES[kind])
                for name, kind in self.columns.items()
            }
        )

    def to_polars(self) -> "polars.DataFrame":
        """Needs polars."""
        import polars

        utc = polars.Datetime("us", "UTC")
        return polars.DataFrame(
            {name: [row[name] for row in self] for name in self.columns},
            schema={name: utc if kind is datetime else kind for name, kind in self.columns.items()},
        )

    def to_csv(self, path: str | PathLike[str]) -> None:
        """For spreadsheets: text is quoted, and gets a leading apostrophe if it would run as a formula."""
        # Excel needs the mark to read anything but ASCII, and some other programs stumble over it.
        is_ascii = all(str(value).isascii() for row in self for value in row.values())
        with Path(path).open("w", encoding="ascii" if is_ascii else "utf-8-sig", newline="") as file:
            csv.writer(file).writerow(self.columns)
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows([_csv_cell(row[name]) for name in self.columns] for row in self)

    def __repr__(self) -> str:
        lines = [list(self.columns), *self._shown()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        rows = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([*rows, self._size()])

    def _repr_html_(self) -> str:
        """What a notebook shows. The classes keep it from typesetting the text between two dollar signs."""

        def line(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = "".join([line("th", self.columns), *(line("td", cells) for cells in self._shown())])
        return f'<table class="tex2jax_ignore mathjax_ignore">{rows}</table><p>{self._size()}</p>'

    def _shown(self) -> list[list[str]]:
        return [[_short(row[name]) for name in self.columns] for row in self[:SHOWN_ROWS]]

    def _size(self) -> str:
        return f"Rows: {len(self):,}."


def _csv_cell(value: Any) -> Any:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%dT%H:%M:%SZ}"
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _short(value: Any) -> str:
    text = "" if value is None else f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)
    return plain(text if len(text) <= SHOWN_LENGTH else text[: SHOWN_LENGTH - 1] + "…")

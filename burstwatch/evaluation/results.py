"""What an experiment found, for people or as JSON."""

from collections.abc import Iterable

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

Cell = str | int | float | None


class Results(msgspec.Struct):
    """A table whose rows all have the same keys."""

    experiment: str
    title: str
    rows: list[dict[str, Cell]]


def show(experiments: Iterable[Results], as_json: bool) -> None:
    """Prints each table as soon as it is ready."""
    for results in experiments:
        if as_json:
            click.echo(msgspec.json.encode(results))
        else:
            Console().print(Text(results.title, style="bold"), _table(results))


def _table(results: Results) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for key, cell in results.rows[0].items():
        title = key if "." in key else key.replace("_", " ")
        table.add_column(title, justify="left" if isinstance(cell, str) else "right")
    for row in results.rows:
        table.add_row(*(Text(_written(cell)) for cell in row.values()))
    return table


def _written(cell: Cell) -> str:
    if cell is None:
        return "-"
    return f"{cell:.3f}" if isinstance(cell, float) else str(cell)

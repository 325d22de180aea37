"""The flags of every command that reads files."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

FLAGS = "as_is", "board", "columns", "date_format", "date_zone", "encoding"


def _column_map(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, _, column = pair.partition("=")
        if not column:
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME, such as text=Comment")
        columns[field] = column
    return columns


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags, and passes them to the command as `read_options: ReadOptions`."""

    @click.option("--as-is", is_flag=True, help="Keep the order of the files instead of sorting by time.")
    @click.option("--board", metavar="NAME", help="Put every post on this board.")
    @click.option(
        "--column",
        "columns",
        metavar="FIELD=NAME",
        multiple=True,
        callback=_column_map,
        help="The column or JSON key that holds a field, such as text=Comment. May be repeated.",
    )
    @click.option(
        "--date-format",
        metavar="FORMAT",
        help="How to read dates such as 01/02/2024: day-first, month-first or a strptime pattern.",
    )
    @click.option(
        "--date-zone", metavar="ZONE", help="Of times that name none, such as Asia/Tokyo.  [default: UTC]"
    )
    @click.option("--encoding", metavar="NAME", help="Of files that are not Unicode.")
    @wraps(command)
    def with_read_options(*args: Any, **flags: Any) -> None:
        from streams.files import ReadOptions

        try:
            options = ReadOptions(**{name: flags.pop(name) for name in FLAGS})
        except ValueError as error:
            raise click.UsageError(str(error)) from None
        command(*args, read_options=options, **flags)

    return with_read_options

"""The flags of every command that reads files."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

POST_FIELDS = ("id", "board", "created_at", "text", "title", "thread_id", "author", "url")


def _column_map(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns = {}
    for pair in pairs:
        field, _, column = pair.partition("=")
        if field not in POST_FIELDS or not column:
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME with a FIELD of {', '.join(POST_FIELDS)}")
        columns[field] = column
    return columns


def _date_format(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    if value not in (None, "day-first", "month-first") and "%" not in str(value):
        raise click.BadParameter("use day-first, month-first or a pattern such as '%d.%m.%Y %H:%M'")
    return value


def _encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding; try cp1252 or gb18030") from None
    return name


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
        callback=_date_format,
        help="How to read dates such as 01/02/2024: day-first, month-first or a strptime pattern.",
    )
    @click.option("--encoding", metavar="NAME", callback=_encoding, help="Of files that are not Unicode.")
    @wraps(command)
    def with_read_options(*args: Any, **flags: Any) -> None:
        from streams.files import ReadOptions

        given = {name: flags.pop(name) for name in ("as_is", "board", "columns", "date_format", "encoding")}
        command(*args, read_options=ReadOptions(**given), **flags)

    return with_read_options

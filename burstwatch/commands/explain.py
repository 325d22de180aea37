from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from burstwatch.options.files import file_options
from burstwatch.options.settings import settings_options, time_option

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions


@click.command()
@click.argument("board_name", metavar="BOARD")
@click.argument("name", metavar="TERM")
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option("--user", "is_user", is_flag=True, help="TERM is an author's name.")
@time_option("--at", "With files: stop there, instead of at the last post.")
@click.option(
    "--days",
    type=click.IntRange(min=1),
    default=14,
    show_default=True,
    help="Rows of the chart. It always shows the days over which segments are cut.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, with every retained day.")
@settings_options("redis", "prefix", "state", "method", "timezone")
@file_options
def explain(
    board_name: str,
    name: str,
    files: Sequence[str],
    is_user: bool,
    at: float | None,
    days: int,
    as_json: bool,
    settings: "Settings",
    read_options: "ReadOptions",
) -> None:
    """Show a term's or a user's daily counts, and why they did or did not burst.

    It replays the FILEs if there are any. Otherwise it reads Redis, or else the state file of `watch`.
    """
    import msgspec

    from burstwatch.explanations import terminal as explaining

    if files:
        found, bursts = explaining.from_files(files, read_options, at, settings, board_name, name, is_user)
    elif at is None:
        found, bursts = explaining.from_store(settings, board_name, name, is_user), []
    else:
        raise click.BadParameter("it needs files: a store holds only the present", param_hint="--at")
    if as_json:
        click.echo(msgspec.json.encode(found))
    else:
        explaining.show(found, bursts, days)

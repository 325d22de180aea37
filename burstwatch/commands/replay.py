from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from burstwatch.options.files import file_options
from burstwatch.options.settings import report_option, settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--json", "as_json", is_flag=True, help="Print every event as a line of JSON, and no table.")
@click.option("--top", type=click.IntRange(min=1), default=20, show_default=True, help="Rows of the table.")
@report_option
@click.option(
    "--tables",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Also write topics, their posts, bursty terms, core users and communities as CSV files.",
)
@click.option("--since", metavar="DATE", help="The first day to tell of. Earlier posts show what is usual.")
@click.option("--until", metavar="DATE", help="Stop as this day begins.")
@settings_options("method", "timezone", "sensitivity", "model", "detector_model")
@file_options
def replay(
    files: Sequence[str],
    as_json: bool,
    top: int,
    report: Path | None,
    tables: Path | None,
    since: str | None,
    until: str | None,
    settings: "Settings",
    read_options: "ReadOptions",
) -> None:
    """Find the topics in files of posts, as if they had been watched live.

    A FILE may be compressed, and - is standard input. Records that cannot be used are named on standard
    error, and the rest go on.
    """
    from burstwatch.analysis.run import replay_files
    from burstwatch.analysis.span import Span

    span = Span(settings, since, until)
    replay_files(files, settings, read_options, span, as_json=as_json, top=top, report=report, tables=tables)

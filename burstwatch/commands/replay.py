from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from burstwatch.file_options import file_options
from burstwatch.options import report_option, settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--json", "as_json", is_flag=True, help="Print every event as a line of JSON, and no table.")
@click.option("--top", type=click.IntRange(min=1), default=20, show_default=True, help="Rows of the table.")
@report_option
@settings_options("method", "timezone", "sensitivity", "model", "detector_model")
@file_options
def replay(
    files: Sequence[str],
    as_json: bool,
    top: int,
    report: Path | None,
    settings: "Settings",
    read_options: "ReadOptions",
) -> None:
    """Find the topics in files of posts, as if they had been watched live.

    A FILE may be compressed, and - is standard input. Records that cannot be used are named on standard
    error, and the rest go on.
    """
    from burstwatch.replaying import replay_files

    replay_files(files, settings, read_options, as_json=as_json, top=top, report=report)

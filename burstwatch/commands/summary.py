from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from burstwatch.options.files import file_options
from burstwatch.options.settings import report_option, settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--days", type=click.IntRange(1, 3660), default=1, show_default=True, help="Length of the period."
)
@click.option(
    "--until",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="The period ends as this day begins on each board.  [default: after the last post of the files; "
    "without files today, and then today so far is added]",
)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each board.")
@report_option
@settings_options("redis", "prefix", "state", "timezone", "follow")
@file_options
def summary(
    files: Sequence[str],
    days: int,
    until: datetime | None,
    as_json: bool,
    report: Path | None,
    settings: "Settings",
    read_options: "ReadOptions",
) -> None:
    """Say what happened: volume, incidents, topics, followed words, and threads that wait for an answer.

    It replays the FILEs if there are any. Otherwise it reads Redis, or else the state file of `watch`.
    """
    import sys

    import msgspec
    from msgspec.structs import replace

    from burstwatch import terminal
    from burstwatch.summaries import sources, text
    from burstwatch.summaries.report import write_report
    from burstwatch.web.report import check_destination

    if until and not 1970 < until.year < 9000:
        raise click.BadParameter("it is out of range", param_hint="--until")
    if report:
        check_destination(report, files)
    day, board = until.date() if until else None, read_options.board
    if files:
        found = sources.from_files(files, replace(read_options, board=None), settings, days, day, board)
    else:
        found = sources.from_store(settings, days, day, board)
    # The file comes first, since a pipe that closes early, as into `head`, ends the command.
    if report:
        write_report(report, found)
        terminal.note(f"Wrote {report}.")
    if as_json:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(found))
    else:
        text.show(found)


# These two shared flags mean something else here.
_HELP = {"board": "Only this board.", "report": "Also write the summary as a web page in one file."}
for _option in summary.params:
    if isinstance(_option, click.Option) and _option.name in _HELP:
        _option.help = _HELP[_option.name]

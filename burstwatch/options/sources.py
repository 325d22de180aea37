"""The flags of every command that polls live sources."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.sources.settings import SourceSettings

interval_option = click.option(
    "--interval",
    type=click.FloatRange(min=0, min_open=True, max=86_400),
    metavar="SECONDS",
    help="Between two polls of a source.  [default: 60]",
)


def chosen_sources(
    addresses: Sequence[str], settings: "Settings", interval: float | None = None, board: str | None = None
) -> list["SourceSettings"]:
    """Those at the addresses, with any settings that the file has for them; or else all in the file."""
    from msgspec.structs import replace

    from streams.sources.settings import source_at

    listed = [source_at(source) if isinstance(source, str) else source for source in settings.sources]
    by_name = {source.name: source for source in listed}
    named = [by_name.get(source.name, source) for source in map(source_at, addresses)]
    return [
        replace(source, interval_seconds=interval or source.interval_seconds, board=board or source.board)
        for source in named or listed
    ]

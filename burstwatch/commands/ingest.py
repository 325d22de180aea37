from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from burstwatch.options.files import file_options
from burstwatch.options.settings import producer_address, settings_options
from burstwatch.options.sources import chosen_sources, interval_option

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions


@click.command()
@click.argument("inputs", nargs=-1, metavar="[FILE|SOURCE]...")
@interval_option
@settings_options("kafka", "redis", "prefix", "listen")
@file_options
def ingest(
    inputs: Sequence[str], interval: float | None, settings: "Settings", read_options: "ReadOptions"
) -> None:
    """Send files or live sources to the posts topic on Kafka.

    Files go first, and - is standard input. Live sources, or with no argument those of the settings, are
    then polled until SIGTERM; their cursors are kept in Redis, and their metrics are served on port 6067.

    With Redis, a file counts as history, whose old emergencies page nobody. Standard input does not.
    """
    from burstwatch.runtime.ingesting import ingest_files, ingest_sources
    from streams.sources.settings import is_source

    files = [argument for argument in inputs if not is_source(argument)]
    addresses = [argument for argument in inputs if is_source(argument)]
    sources = (
        [] if files and not addresses else chosen_sources(addresses, settings, interval, read_options.board)
    )
    if not (files or sources):
        raise click.UsageError("name a FILE or a SOURCE, or list sources in the settings")
    if sources and not settings.redis:
        raise click.UsageError(
            "live sources keep their cursors in Redis: give --redis or set BURSTWATCH_REDIS"
        )
    if files:
        ingest_files(files, settings, read_options)
    if sources:
        ingest_sources(sources, settings, producer_address(settings))

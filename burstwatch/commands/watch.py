from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from burstwatch.options.settings import settings_options
from burstwatch.options.sources import chosen_sources, interval_option

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@click.argument("addresses", nargs=-1, metavar="[SOURCE]...")
@interval_option
@settings_options(
    "notify", "state", "listen", "method", "timezone", "sensitivity", "follow", "model", "detector_model"
)
def watch(addresses: Sequence[str], interval: float | None, settings: "Settings") -> None:
    """Watch live forums in one process, with no Kafka or Redis.

    A SOURCE is the address of a Discourse, a Lemmy or a feed, or `hn` for Hacker News. With none, it watches
    the sources of the settings. It loads recent history first, and goes on where it stopped after a restart.
    """
    if not (sources := chosen_sources(addresses, settings, interval)):
        raise click.UsageError(
            "name a SOURCE, such as https://forum.example.org, or list some in the settings"
        )

    if settings.notify.destinations:
        from streams.sinks.services import open_sink

        # A wrong address is refused now, and not after the detector has been compiled.
        for url in settings.notify.destinations:
            open_sink(url)

    from burstwatch.runtime.watching import watch_sources

    watch_sources(sources, settings)

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from burstwatch.options.settings import settings_options
from burstwatch.options.sources import chosen_sources

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@click.argument("addresses", nargs=-1, metavar="[SOURCE]...")
@click.option("--send", is_flag=True, help="Also send a test message to every destination.")
@settings_options("notify", "kafka", "redis", "prefix", "state", "model")
def check(addresses: Sequence[str], send: bool, settings: "Settings") -> None:
    """Test the settings, the servers, the sources and the notifications.

    It changes nothing, and exits with 1 if any test fails. A warning is no failure.
    """
    import asyncio

    from burstwatch import terminal
    from burstwatch.checks.findings import findings

    results, warnings = asyncio.run(findings(settings, chosen_sources(addresses, settings), send=send))
    for passed, words in results:
        mark = click.style("ok    ", fg="green") if passed else click.style("FAILED", fg="red")
        click.echo(f"{mark}  {terminal.plain(words)}")
    for words in warnings:
        click.echo(f"{click.style('warn  ', fg='yellow')}  {terminal.plain(words)}")
    if not all(passed for passed, _ in results):
        raise SystemExit(1)

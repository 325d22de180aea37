from typing import TYPE_CHECKING

import click

from burstwatch.options import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every event as a line of JSON.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest event that Kafka retains.")
@click.option("--board", "boards", metavar="NAME", multiple=True, help="Only this board. May be repeated.")
@click.option(
    "--type",
    "types",
    type=click.Choice(["emergency", "popular", "general"]),
    multiple=True,
    help="Only this type. May be repeated.",
)
@settings_options("kafka", "prefix")
def tail(
    as_json: bool, from_start: bool, boards: tuple[str, ...], types: tuple[str, ...], settings: "Settings"
) -> None:
    """Follow the events on Kafka.

    Without --json it leaves out routine updates, and shows topics as they open, change type, rest and close,
    and each step of an incident.
    """
    import asyncio
    from contextlib import suppress

    from burstwatch import logs, terminal
    from burstwatch.incident_lines import News
    from burstwatch.servers import open_kafka
    from streams.codec import InvalidRecord
    from streams.topics import EVENTS

    news = News()

    def show(payload: bytes) -> None:
        try:
            event = EVENTS.decode(payload, 0)
        except InvalidRecord as error:
            terminal.note(f"skipped a message that is not an event: {error}")
            return
        if (boards and event.board not in boards) or (types and event.type not in types):
            return
        if as_json:
            click.echo(payload)
        else:
            news.show(event, is_news=event.change != "updated")

    async def follow() -> None:
        async with open_kafka(settings) as broker:
            async for payload in broker.follow(EVENTS, from_start=from_start):
                show(payload)

    logs.log_to_stderr(settings)
    with suppress(KeyboardInterrupt):
        asyncio.run(follow())

from typing import TYPE_CHECKING, Any

import click

from burstwatch.options.settings import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every event as a line of JSON.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest event that Kafka retains.")
@click.option("--board", "boards", metavar="NAME", multiple=True, help="Only this board. May be repeated.")
@click.option(
    "--type",
    "types",
    type=click.Choice(["emergency", "popular", "general", "mention"]),
    multiple=True,
    help="Only this type. May be repeated.",
)
@settings_options("kafka", "prefix")
def tail(
    as_json: bool, from_start: bool, boards: tuple[str, ...], types: tuple[str, ...], settings: "Settings"
) -> None:
    """Follow the events and the uses of followed words on Kafka.

    Without --json it leaves out routine updates, and shows topics as they open, change type, rest and close,
    and each step of an incident. With --json, followed words need --type mention.
    """
    import asyncio
    from contextlib import suppress

    from burstwatch import terminal
    from burstwatch.incidents.lines import News
    from burstwatch.runtime import logs
    from burstwatch.runtime.servers import open_kafka
    from detection.messages import Event, Mention
    from streams.codec import InvalidRecord
    from streams.kafka.broker import KafkaBroker
    from streams.topics import EVENTS, MENTIONS, Stream

    news = News()

    def show(stream: Stream[Any], payload: bytes) -> None:
        try:
            message = stream.decode(payload, 0)
        except InvalidRecord as error:
            terminal.note(
                f"skipped a message that is not {'an event' if stream is EVENTS else 'a mention'}: {error}"
            )
            return
        if boards and message.board not in boards:
            return
        if isinstance(message, Event) and types and message.type not in types:
            return
        if as_json:
            click.echo(payload)
        elif isinstance(message, Event):
            news.show(message, is_news=message.change != "updated")
        elif isinstance(message, Mention):
            terminal.out.print(terminal.mention_line(message), soft_wrap=True)

    async def read(broker: KafkaBroker, stream: Stream[Any]) -> None:
        async for payload in broker.follow(stream, from_start=from_start):
            show(stream, payload)

    async def follow() -> None:
        # A program that reads the lines of JSON may expect only events.
        has_mentions = "mention" in types if types else not as_json
        streams: list[Stream[Any]] = [EVENTS, MENTIONS] if has_mentions else [EVENTS]
        async with open_kafka(settings) as broker:
            await asyncio.gather(*(read(broker, stream) for stream in streams))

    logs.log_to_stderr(settings)
    with suppress(KeyboardInterrupt):
        asyncio.run(follow())

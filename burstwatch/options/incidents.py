"""What the commands `incidents` and `mutes` share. It loads little, so that `--help` is quick."""

import os
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

import click

from burstwatch.options.settings import Command

if TYPE_CHECKING:
    from burstwatch.incidents.deciding import Decided, Decisions, MuteEntry
    from burstwatch.incidents.listing import IncidentEntry
    from burstwatch.settings import Settings

Result = TypeVar("Result")

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print lines of JSON, as the API gives it."
)


def remark_options(command: Command) -> Command:
    """Adds --by and --note, and passes the command `remark` in their place."""

    @click.option(
        "--by",
        metavar="NAME",
        default=lambda: os.environ.get("USER", ""),
        help="Who decides.  [default: $USER]",
    )
    @click.option("--note", metavar="TEXT", default="", help="For everyone who was paged.")
    @wraps(command)
    def with_remark(*args: Any, by: str, note: str, **options: Any) -> None:
        command(*args, remark={"by": by, "note": note}, **options)

    return with_remark


def with_decisions(settings: "Settings", work: Callable[["Decisions"], Awaitable[Result]]) -> Result:
    import asyncio

    from agents import inbox
    from burstwatch.incidents.deciding import Decisions
    from burstwatch.runtime import logs
    from burstwatch.runtime.servers import open_kafka, open_store
    from detection.errors import BurstwatchError
    from detection.records import Record
    from streams.topics import POSTS

    async def run() -> Result:
        async with open_store(settings) as store:

            async def send(records: Sequence[Record]) -> None:
                if settings.redis:
                    async with open_kafka(settings) as broker:
                        await broker.publish({POSTS: records})
                else:
                    await inbox.leave(store, records)

            return await work(Decisions(store, send, settings.notify.mutes))

    if settings.kafka and not settings.redis:
        raise BurstwatchError(
            "with Kafka this needs Redis too: give --redis URL, or name a file with --state"
        )
    logs.log_to_stderr(settings)
    return asyncio.run(run())


def report(
    found: "Decided | Sequence[IncidentEntry | MuteEntry]",
    as_json: bool,
    if_none: str = "",
    in_full: bool = False,
) -> None:
    import msgspec

    from burstwatch import terminal
    from burstwatch.incidents.deciding import Decided
    from burstwatch.incidents.lines import lines_of

    if isinstance(found, Decided) and not found.is_stored:
        terminal.note("It is recorded, and takes effect as soon as `watch` or a worker gets to it.")
    entries = [found.entry] if isinstance(found, Decided) else found
    if not entries and not as_json:
        terminal.note(if_none)
    for entry in entries:
        if as_json:
            click.echo(msgspec.json.encode(entry))
        else:
            for line in lines_of(entry, in_full):
                terminal.out.print(line, soft_wrap=True)

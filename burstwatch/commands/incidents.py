from pathlib import Path
from typing import TYPE_CHECKING

import click

from burstwatch.options.incidents import json_option, remark_options, report, with_decisions
from burstwatch.options.settings import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from detection.records import Action

ANSWERS: dict["Action", str] = {
    "acknowledge": "Say that somebody is dealing with an incident.",
    "dismiss": "Say that an incident was a false alarm. The like of it then needs more evidence.",
    "resolve": "Say that an incident is over.",
    "reopen": "Take back an all-clear or a dismissal. It pages again.",
}


@click.group()
def incidents() -> None:
    """List incidents, and acknowledge, dismiss or resolve them.

    It reads Redis and writes to Kafka if they are set, and otherwise uses the state file of `watch`, which
    may be running. An ID is that of any of the incident's topics, as a notification gives it. Times are
    in UTC.
    """


@incidents.command("list")
@click.option(
    "--days",
    type=click.FloatRange(0, 3660),
    default=7,
    show_default=True,
    help="Also closed ones that were active in so many days.",
)
@json_option
@settings_options("redis", "prefix", "state")
def list_incidents(days: float, as_json: bool, settings: "Settings") -> None:
    """List incidents, the ongoing ones first."""
    report(with_decisions(settings, lambda decisions: decisions.incidents(days)), as_json, "No incidents.")


@incidents.command()
@click.argument("topic_id", metavar="ID")
@json_option
@settings_options("redis", "prefix", "state")
def show(topic_id: str, as_json: bool, settings: "Settings") -> None:
    """Show an incident's boards and steps."""
    report([with_decisions(settings, lambda decisions: decisions.incident(topic_id))], as_json, in_full=True)


@incidents.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@settings_options("redis", "prefix", "state")
def export(folder: Path, settings: "Settings") -> None:
    """Write what people decided, with the boards' posts, as labelled sets for `fit`."""
    import asyncio

    from burstwatch import terminal
    from burstwatch.incidents.labels import export_labels
    from burstwatch.runtime.servers import open_store

    async def run() -> None:
        async with open_store(settings) as store:
            async for line in export_labels(store, folder):
                click.echo(terminal.plain(line))

    asyncio.run(run())


def _add_answer(action: "Action", help: str) -> None:
    @incidents.command(action, help=help)
    @click.argument("topic_id", metavar="ID")
    @remark_options
    @json_option
    @settings_options("kafka", "redis", "prefix", "state")
    def answer(topic_id: str, remark: dict[str, str], as_json: bool, settings: "Settings") -> None:
        from burstwatch.incidents.deciding import Remark, parsed

        request = parsed(remark, Remark)
        report(
            with_decisions(settings, lambda decisions: decisions.decide(topic_id, action, request)), as_json
        )


for _action, _help in ANSWERS.items():
    _add_answer(_action, _help)

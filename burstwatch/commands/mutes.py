from typing import TYPE_CHECKING

import click

from burstwatch.options.incidents import json_option, remark_options, report, with_decisions
from burstwatch.options.settings import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.group()
def mutes() -> None:
    """Mute a topic, a word or a board for a time.

    It reads Redis and writes to Kafka if they are set, and otherwise uses the state file of `watch`, which
    may be running. Muted topics are still published and shown.
    """


@mutes.command("list")
@json_option
@settings_options("redis", "prefix", "state")
def list_mutes(as_json: bool, settings: "Settings") -> None:
    """List the mutes that hold, apart from those of the settings."""
    report(with_decisions(settings, lambda decisions: decisions.mutes()), as_json, "No mutes.")


@mutes.command()
@click.option(
    "--topic", "topic_id", metavar="ID", default="", help="A topic, or an incident on all its boards."
)
@click.option(
    "--term", metavar="WORD", default="", help="Topics with this word among their three strongest terms."
)
@click.option(
    "--board", metavar="NAME", default="", help="A board, or the term only there. * matches anything."
)
@click.option("--for", "duration", metavar="TIME", required=True, help="Such as 30m, 2h, 3d or 1w.")
@remark_options
@json_option
@settings_options("kafka", "redis", "prefix", "state")
def add(remark: dict[str, str], as_json: bool, settings: "Settings", **what: str) -> None:
    """Mute something. Muting the same again sets a new end."""
    from burstwatch.incidents.deciding import MuteRequest, parsed

    request = parsed(what | remark, MuteRequest)
    report(with_decisions(settings, lambda decisions: decisions.mute(request)), as_json)


@mutes.command()
@click.argument("key", metavar="ID")
@remark_options
@json_option
@settings_options("kafka", "redis", "prefix", "state")
def lift(key: str, remark: dict[str, str], as_json: bool, settings: "Settings") -> None:
    """End a mute now."""
    from burstwatch.incidents.deciding import Remark, parsed

    request = parsed(remark, Remark)
    report(with_decisions(settings, lambda decisions: decisions.lift(key, request)), as_json)

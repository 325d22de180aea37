"""The flags that stand for settings."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from burstwatch.settings import Settings

Command = Callable[..., None]

FLAGS: dict[str, dict[str, Any]] = {
    "kafka": {"metavar": "HOST:PORT", "help": "Kafka's brokers, separated by commas."},
    "redis": {"metavar": "URL", "help": "Such as redis://localhost:6379/0."},
    "prefix": {"metavar": "NAME", "help": "Of Kafka topics and Redis keys.  [default: burstwatch]"},
    "state": {"metavar": "FILE", "help": "The state file of `watch`.  [default: burstwatch.sqlite]"},
    "listen": {"metavar": "HOST:PORT", "help": "For the page and the metrics.  [default: 127.0.0.1:6066]"},
    "notify": {
        "metavar": "URL",
        "multiple": True,
        "callback": lambda _context, _option, urls: {"to": urls} if urls else None,
        "help": "A webhook, or an Apprise URL such as slack://... May be repeated.",
    },
    "method": {"type": click.Choice(["live", "paper"]), "help": "How topics are found.  [default: live]"},
    "timezone": {"metavar": "ZONE", "help": "Where days begin, such as Europe/Berlin.  [default: UTC]"},
    "sensitivity": {"type": float, "help": "From 0.25 to 4; higher finds more topics.  [default: 1]"},
    "follow": {
        "metavar": "WORDS",
        "multiple": True,
        "callback": lambda _context, _option, phrases: phrases or None,
        "help": "A word or phrase of which one use is worth telling. May be repeated.",
    },
    "model": {"metavar": "NAME|FILE", "help": "The classifier's model, such as a file from `train`."},
    "detector_model": {"metavar": "FOLDER", "help": "The detector's models, from `fit`."},
}

report_option = click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE.html",
    help="Also write the topics as a web page in one file.",
)


def settings_options(*names: str) -> Callable[[Command], Command]:
    """Adds --config and the named FLAGS, and passes the command `settings: Settings` in their place."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--config",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="The settings.  [default: burstwatch.toml, if there is one]",
        )
        @wraps(command)
        def with_settings(*args: Any, config: Path | None, **flags: Any) -> None:
            from burstwatch.settings import load_settings

            settings = load_settings(config, {name: flags.pop(name) for name in names})
            command(*args, settings=settings, **flags)

        for name in reversed(names):
            with_settings = click.option(f"--{name.replace('_', '-')}", **FLAGS[name])(with_settings)
        return with_settings

    return decorate


def time_option(flag: str, help: str) -> Callable[[Command], Command]:
    """An ISO 8601 date or time, which the command gets as Unix seconds."""

    def seconds(text: str) -> float:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a time such as 2025-03-14T15:30") from None
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    return click.option(flag, type=seconds, metavar="TIME", help=f"{help} ISO 8601; UTC if it names no zone.")


def producer_address(settings: "Settings") -> tuple[str, int]:
    """Where a command that only sends posts serves its metrics. A worker may have the usual address."""
    is_chosen = click.get_current_context().params["listen"] or settings.listen != type(settings)().listen
    return settings.address if is_chosen else ("127.0.0.1", 6067)

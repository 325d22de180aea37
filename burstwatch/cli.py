"""The command line: every module of `burstwatch.commands` holds one command of the same name."""

import gc
import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from burstwatch import commands
from detection.errors import BurstwatchError


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = getattr(import_module(f"{commands.__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BurstwatchError as error:
            from burstwatch.terminal import notes

            if notes.handlers:
                notes.error("%s", error)
                ctx.exit(1)
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="burstwatch")
def main() -> None:
    """Watch web forums and hear of an outage or a scandal, once and early."""
    # Imports and batches make many objects and few cycles.
    gc.set_threshold(200_000)
    # Otherwise importing numpy starts a spinning thread for every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

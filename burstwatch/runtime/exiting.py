"""A command that runs until it is stopped ends in time, whatever its tasks and libraries still wait for.

Leaving at any moment is safe, since it is no worse than being killed.
"""

import asyncio
import logging
import os
import signal
import threading
import traceback
from collections.abc import Callable, Coroutine
from typing import Any

from burstwatch import terminal
from detection.errors import BurstwatchError

# Within the 30 seconds that Kubernetes and docker-compose.yml allow.
SIGNAL_SECONDS = 28
# For the tasks that libraries leave behind.
LEFTOVER_SECONDS = 3

_deadlines: list[threading.Timer] = []


def run(main: Coroutine[Any, Any, None]) -> None:
    """In place of `asyncio.run`, which waits for every task and thread before it lets an error out."""
    try:
        with asyncio.Runner() as runner:
            try:
                runner.run(main)
            except Exception as error:
                is_foreseen = isinstance(error, BurstwatchError)
                _exit_in(LEFTOVER_SECONDS, f"Error: {error}" if is_foreseen else traceback.format_exc())
                raise
            _exit_in(LEFTOVER_SECONDS, "")
    finally:
        while _deadlines:
            _deadlines.pop().cancel()


def stop_on_signals(stop: Callable[[], object]) -> None:
    """Call it under `run`. A handler on the event loop would not be heard while the loop is blocked."""
    loop = asyncio.get_running_loop()

    def handle(number: int, _frame: object) -> None:
        name = signal.Signals(number).name
        _exit_in(SIGNAL_SECONDS, f"Error: not stopped {SIGNAL_SECONDS} seconds after {name}, so leaving now")
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop)

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handle)


def _exit_in(seconds: float, complaint: str) -> None:
    """Ends the process after this delay, with status 1 if there is a complaint to print."""

    def complain() -> None:
        for line in complaint.splitlines():
            terminal.note(line, logging.ERROR)

    # Two threads, since a full pipe may block the one that writes.
    for timer in (
        threading.Timer(seconds, complain),
        threading.Timer(seconds + 0.5, os._exit, [bool(complaint)]),
    ):
        timer.daemon = True
        timer.start()
        _deadlines.append(timer)

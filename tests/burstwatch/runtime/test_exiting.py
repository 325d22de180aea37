"""In processes of their own, which are made to wait for what never ends."""

import signal
import subprocess
import sys

import pytest

from tests.deployment import ROOT

PROGRAM = """
import asyncio, time
from burstwatch.runtime import exiting
from detection.errors import BurstwatchError

exiting.SIGNAL_SECONDS = exiting.LEFTOVER_SECONDS = 0.2

async def stubborn():
    while True:
        try:
            await asyncio.sleep(1000)
        except asyncio.CancelledError:
            pass

async def main():
    exiting.stop_on_signals(lambda: None)
    left = [asyncio.create_task(stubborn()), asyncio.create_task(asyncio.to_thread(time.sleep, 1000))]
    await asyncio.sleep(0)
    print(flush=True)
    {}

exiting.run(main())
"""


@pytest.mark.parametrize(
    ("last_line", "signalled", "status", "complaint"),
    [
        ("raise BurstwatchError('it is damaged')", False, 1, "Error: it is damaged\n"),
        ("1 / 0", False, 1, "ZeroDivisionError"),
        ("pass", False, 0, ""),
        ("time.sleep(1000)", True, 1, "after SIGTERM"),
    ],
)
def test_the_process_ends_and_says_why(last_line, signalled, status, complaint):
    command = [sys.executable, "-c", PROGRAM.format(last_line)]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            process.stdout.readline()
            if signalled:
                process.send_signal(signal.SIGTERM)
            _, said = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == status
    assert complaint in said

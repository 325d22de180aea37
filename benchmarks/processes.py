"""Runs commands and reads what they cost. It needs Linux's /proc."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

BURSTWATCH = (sys.executable, "-m", "burstwatch")
PEERS = Path(__file__).with_name("peers")
PATIENCE_SECONDS = 300


class Cost(NamedTuple):
    output: str
    cpu_seconds: float
    wall_seconds: float


def environment(variables: Mapping[str, str] = {}) -> dict[str, str]:
    """Without the settings of whoever runs this, so that it cannot act on their deployment."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("BURSTWATCH_")}
    return {**kept, **variables}


def run(*command: object, variables: Mapping[str, str] = {}) -> Cost:
    before, started = _children_cpu_seconds(), time.perf_counter()
    words = list(map(str, command))
    result = subprocess.run(
        words, env=environment(variables), capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )
    if result.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stderr[-2000:]}")
    return Cost(result.stdout, _children_cpu_seconds() - before, time.perf_counter() - started)


def cpu_seconds(pid: int) -> float:
    """User and system time, with that of its finished children."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

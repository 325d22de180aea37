import time

import pytest

from agents import wall_clock


class Clocks:
    """Moves the clocks as this process reads them."""

    def __init__(self, monkeypatch):
        self._wall = self._monotonic = 0.0
        wall, monotonic = time.time, time.monotonic
        monkeypatch.setattr(wall_clock, "_jumps", wall_clock.Jumps(wall() - monotonic()))
        monkeypatch.setattr(time, "time", lambda: wall() + self._wall)
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + self._monotonic)

    def jump(self, seconds):
        self._wall += seconds

    def wait(self, seconds):
        self._wall += seconds
        self._monotonic += seconds


@pytest.fixture
def clocks(monkeypatch):
    return Clocks(monkeypatch)

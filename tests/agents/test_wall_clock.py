import pytest

from agents.wall_clock import DOUBT_SECONDS, Jumps
from detection.records import DAY


@pytest.mark.parametrize("jump", [2 * DAY, -2 * DAY])
def test_a_jump_is_logged_once_and_doubted_until_the_clock_returns(jump, caplog):
    jumps = Jumps(0.0)
    doubts = [jumps.in_doubt(offset, second) for second, offset in enumerate([0, jump, jump, 0, 0])]
    assert (doubts, len(caplog.records)) == ([0, jump, jump, 0, 0], 1)


def test_a_new_time_is_trusted_once_it_has_lasted():
    jumps = Jumps(0.0)
    assert [jumps.in_doubt(DAY, at) for at in (0, DOUBT_SECONDS - 1, DOUBT_SECONDS)] == [DAY, DAY, 0]


def test_a_second_jump_starts_the_wait_anew():
    jumps = Jumps(0.0)
    jumps.in_doubt(DAY, 0)
    jumps.in_doubt(9 * DAY, DOUBT_SECONDS - 1)
    assert jumps.in_doubt(9 * DAY, DOUBT_SECONDS) == 9 * DAY


def test_small_corrections_do_not_add_up_to_a_jump():
    jumps = Jumps(0.0)
    assert not any(jumps.in_doubt(30.0 * step, step) for step in range(9))

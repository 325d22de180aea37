import pytest
from msgspec.structs import replace

from agents.notifier.freshness import freshness
from agents.notifier.rules import DestinationMemory, Rules
from agents.notifier.settings import NotifySettings
from agents.wall_clock import Present
from detection.messages import utc
from detection.records import DAY, HOUR
from tests.agents.notifier.events import NOON, event

LONG_AGO = NOON - 9 * DAY


@pytest.fixture
def rules():
    return Rules("chat", NotifySettings(to=("chat",)), DestinationMemory())


def take(rules, one, arrived=NOON, live_from=LONG_AGO, now=NOON):
    return rules.take(one, now, freshness(one, Present(now, now), arrived, live_from))


@pytest.mark.parametrize(
    ("minutes", "said"), [(50, None), (70, "70 minutes"), (300, "5 hours"), (48 * 60, "48 hours")]
)
def test_what_is_new_to_a_late_board_pages_and_says_how_late(rules, minutes, said):
    lines = take(rules, event(at=NOON - 60 * minutes)).text.splitlines()
    assert [line for line in lines if "late" in line] == ([f"Its posts arrived {said} late."] if said else [])


@pytest.mark.parametrize(
    ("age", "arrived", "live_from"),
    [
        pytest.param(5 * HOUR, NOON, None, id="not caught up"),
        pytest.param(5 * HOUR, NOON, NOON - 5 * HOUR, id="the end of its history"),
        pytest.param(5 * HOUR, NOON - 2 * HOUR, LONG_AGO, id="an old backlog"),
        pytest.param(3 * DAY, NOON, LONG_AGO, id="too late"),
    ],
)
def test_history_does_not_page(rules, age, arrived, live_from):
    assert not take(rules, event(at=NOON - age), arrived, live_from)


def test_what_a_tick_makes_of_history_does_not_page(rules):
    ticked = replace(event(at=NOON - 5 * HOUR), at=utc(NOON - 4 * HOUR))
    assert not take(rules, ticked, live_from=NOON - 5 * HOUR)


def test_news_that_comes_over_a_day_late_is_in_one_digest(rules):
    late, sent = event(type="general", at=NOON - 26 * HOUR), []
    for hours in 0, 21, 22, 45:
        take(rules, late, now=NOON + hours * HOUR)
        rules.release(NOON + hours * HOUR)
        sent += rules.memory.digest
        rules.memory.digest.clear()
    assert sent == ["t1"]


def test_while_the_wall_clock_is_in_doubt_an_event_shows_which_time_it_is():
    present = Present(NOON, NOON + 8 * HOUR)
    ages = [freshness(event(at=NOON + hours * HOUR), present).age for hours in (0, 3, 8)]
    assert ages == [0, 5 * HOUR, 0]

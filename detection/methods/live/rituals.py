"""Recognises a topic that comes back at the same hour each week or each month."""

from detection.records import DAY, HOUR
from detection.topics.tracked import Birth
from detection.topics.vectors import Vector, similarity

# Two months, so that a monthly ritual can have two forerunners.
REMEMBERED = 63 * DAY
_LEEWAY = 6 * HOUR
# The days from one round to the next. "The first of the month" and "the last Friday" vary.
_ONE_ROUND = (7, 14, *range(28, 32), 35)
_TWO_MONTHS = range(59, 63)


def forerunners(signature: Vector, now: float, births: list[Birth], least_likeness: float) -> int:
    """A single match from several rounds ago is chance: one in eight returning subjects has one."""
    ages = [
        round((now - birth.at) / DAY)
        for birth in births
        if birth.grew_at - birth.at < DAY
        and _is_on_schedule(now - birth.at)
        and similarity(signature, birth.signature) >= least_likeness
    ]
    return len(ages) if len(ages) != 1 or ages[0] in _ONE_ROUND else 0


def _is_on_schedule(age: float) -> bool:
    days = round(age / DAY)
    is_round = days % 7 == 0 or days in _ONE_ROUND or days in _TWO_MONTHS
    return days > 0 and abs(age - days * DAY) <= _LEEWAY and is_round

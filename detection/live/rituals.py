"""Recognises a topic that comes back at the same hour each week or each month."""

from detection.records import DAY, HOUR
from detection.topics.tracked import Birth, Vector, similarity

# Two months, so that a monthly ritual can have two forerunners.
REMEMBERED = 63 * DAY
_ALIKE = 0.4
_LEEWAY = 6 * HOUR
# "The first of the month" and "the last Friday" come back after so many days.
_MONTHS = (*range(28, 32), *range(59, 63))


def forerunners(signature: Vector, now: float, births: list[Birth]) -> int:
    return sum(
        birth.grew_at - birth.at < DAY
        and _is_on_schedule(now - birth.at)
        and similarity(signature, birth.signature) >= _ALIKE
        for birth in births
    )


def _is_on_schedule(age: float) -> bool:
    days = round(age / DAY)
    return days > 0 and abs(age - days * DAY) <= _LEEWAY and (days % 7 == 0 or days in _MONTHS)

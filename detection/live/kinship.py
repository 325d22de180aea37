"""Old or new: which open topic, if any, a finding continues."""

from collections.abc import Callable, Iterable

from detection.records import DAY, HOUR
from detection.topics.tracked import Tracked, Vector, similarity

# A topic is growing until it has gained no member for this long. Its series is followed for longer.
GROWING = 2 * DAY
# Less than a week, so that each round of a weekly ritual is seen as one.
_RESTING = 5 * DAY
# Longer than a night, after which one outage is often reported afresh.
_LULL = 15 * HOUR
# The similarity at which a finding continues a topic: any topic, a young one, a young emergency, and
# one that has grown in the last hours.
_SAME_SAGA, _SAME_STORY, _SAME_TROUBLE, _SAME_HOT_TROUBLE = 0.4, 0.15, 0.07, 0.03
YOUNG, _YOUNG_TROUBLE, HOT = 2 * DAY, DAY, 6 * HOUR
# The larger a young topic, the more sides it is told from. It needs this similarity over its size.
_SAME_GIANT = 2.5
# For this long after an alert, a little more trouble is held back.
AFTERMATH = HOUR


def continuable(topics: Iterable[Tracked], now: float, is_flare: bool = False) -> list[Tracked]:
    """Trouble that has rested and comes back is a new incident, and sooner if it comes as a sudden flare.

    A mere subject may rest for longer.
    """
    troubled = _LULL if is_flare else GROWING
    return [topic for topic in topics if now - topic.grew_at < (troubled if topic.is_troubled else _RESTING)]


def same_story(centre: Vector, topics: list[Tracked], now: float) -> Tracked | None:
    """An older topic must match closely, so that a new turn of a saga gets a topic of its own."""

    def match(topic: Tracked) -> float:
        if now - topic.opened_at >= YOUNG:
            return similarity(centre, topic.signature) / _SAME_SAGA
        return max(
            similarity(centre, topic.signature) / _SAME_STORY,
            similarity(centre, topic.centre) * topic.size / _SAME_GIANT,
        )

    return _best(topics, match)


def same_trouble(centre: Vector, topics: list[Tracked], now: float) -> Tracked | None:
    """Little likeness is asked, because a second alert for one incident is the worse mistake."""

    def match(topic: Tracked) -> float:
        if now - topic.opened_at > _YOUNG_TROUBLE:
            return similarity(centre, topic.centre) / _SAME_SAGA
        least = _SAME_HOT_TROUBLE if now - topic.grew_at < HOT else _SAME_TROUBLE
        # What was held back, and never showed itself to be another incident, was this one.
        is_settled = now - topic.alerted_at >= AFTERMATH
        words = topic.other_words | topic.centre if is_settled else topic.centre
        return similarity(centre, words) / least

    return _best([topic for topic in topics if topic.is_troubled], match)


def _best(topics: list[Tracked], match: Callable[[Tracked], float]) -> Tracked | None:
    """The topic that matches best, if its match is at least 1."""
    best = max(topics, key=match, default=None)
    return best if best and match(best) >= 1 else None

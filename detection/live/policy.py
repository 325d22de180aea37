"""What is done with a judged candidate. All of it is in one table."""

from enum import Enum, auto
from math import log, log2

from detection.judge import Odds
from detection.tuning import Policy


class Verdict(Enum):
    TOPIC = auto()
    # Too doubtful to page for, but worth a line in the digest.
    DOUBTFUL = auto()
    EMERGENCY = auto()


class Kin(Enum):
    """The open topic that the candidate continues."""

    NONE = auto()
    CALM = auto()
    EMERGENCY = auto()


class Action(Enum):
    OPEN = auto()
    GROW = auto()
    # These two page.
    OPEN_EMERGENCY = auto()
    ESCALATE = auto()


ACTIONS: dict[Verdict, dict[Kin, Action]] = {
    Verdict.TOPIC: {Kin.NONE: Action.OPEN, Kin.CALM: Action.GROW, Kin.EMERGENCY: Action.GROW},
    Verdict.DOUBTFUL: {Kin.NONE: Action.OPEN, Kin.CALM: Action.GROW, Kin.EMERGENCY: Action.GROW},
    Verdict.EMERGENCY: {
        Kin.NONE: Action.OPEN_EMERGENCY,
        Kin.CALM: Action.ESCALATE,
        Kin.EMERGENCY: Action.GROW,
    },
}


def logit(chance: float) -> float:
    return log(chance / (1 - chance))


def margins(odds: Odds, sensitivity: float, is_warming_up: bool, policy: Policy) -> Odds:
    """How far the odds are above the bars of this board."""
    shift = log2(sensitivity) * log(policy.sensitivity_odds) - is_warming_up * log(policy.warm_up_odds)
    return Odds(
        odds.topic + shift - logit(policy.topic_chance),
        odds.emergency + shift - logit(policy.emergency_chance),
    )


def verdict_of(margin: Odds, above_usual: float, policy: Policy) -> Verdict | None:
    if margin.emergency >= 0:
        return Verdict.EMERGENCY
    if margin.topic >= 0:
        return Verdict.TOPIC
    is_likely = margin.emergency >= logit(policy.doubtful_chance) - logit(policy.emergency_chance)
    return Verdict.DOUBTFUL if is_likely and above_usual >= policy.doubtful_above_usual else None

"""What is done with a judged candidate. All of it is in one table."""

from enum import Enum, auto
from math import log, log2

from detection.judge import Odds
from detection.tuning import Policy


class Verdict(Enum):
    # A calm story, or trouble that is too doubtful to page for.
    TOPIC = auto()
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
    Verdict.EMERGENCY: {
        Kin.NONE: Action.OPEN_EMERGENCY,
        Kin.CALM: Action.ESCALATE,
        Kin.EMERGENCY: Action.GROW,
    },
}


def logit(chance: float) -> float:
    return log(chance / (1 - chance))


def bars(sensitivity: float, is_warming_up: bool, policy: Policy) -> Odds:
    """The odds that a candidate must reach on such a board."""
    shift = log2(sensitivity) * log(policy.sensitivity_odds) - is_warming_up * log(policy.warm_up_odds)
    return Odds(logit(policy.topic_chance) - shift, logit(policy.emergency_chance) - shift)


def verdict_of(margin: Odds) -> Verdict | None:
    """`margin` is how far the odds are above the bars."""
    return Verdict.EMERGENCY if margin.emergency >= 0 else Verdict.TOPIC if margin.topic >= 0 else None

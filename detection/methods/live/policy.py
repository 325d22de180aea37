"""What is done with a judged candidate. All of it is in one table."""

from enum import Enum, auto
from math import log, log2

from detection.kernel.judge import Odds
from detection.odds import logit
from detection.tuning import Policy


class Verdict(Enum):
    # A calm story, or trouble that is too doubtful to page for.
    TOPIC = auto()
    EMERGENCY = auto()


class Continued(Enum):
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


ACTIONS: dict[Verdict, dict[Continued, Action]] = {
    Verdict.TOPIC: {
        Continued.NONE: Action.OPEN,
        Continued.CALM: Action.GROW,
        Continued.EMERGENCY: Action.GROW,
    },
    Verdict.EMERGENCY: {
        Continued.NONE: Action.OPEN_EMERGENCY,
        Continued.CALM: Action.ESCALATE,
        Continued.EMERGENCY: Action.GROW,
    },
}


def bars(sensitivity: float, is_warming_up: bool, policy: Policy) -> Odds:
    """The odds that a candidate must reach on such a board."""
    shift = log2(sensitivity) * log(policy.sensitivity_odds) - is_warming_up * log(policy.warm_up_odds)
    return Odds(logit(policy.topic_chance) - shift, logit(policy.emergency_chance) - shift)


def verdict_of(margin: Odds) -> Verdict | None:
    """`margin` is how far the odds are above the bars."""
    return Verdict.EMERGENCY if margin.emergency >= 0 else Verdict.TOPIC if margin.topic >= 0 else None

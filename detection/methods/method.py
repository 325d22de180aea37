"""What a board asks of its method."""

from collections.abc import Callable
from typing import Protocol

from detection.kernel.judge import PASS_NONE, Judge
from detection.methods.candidate import Candidate
from detection.topics.tracker import Tracker


class Method(Protocol):
    """Decides what makes a topic. All that it remembers lies in the ledger and the tracker."""

    judge: Judge

    def consider(self, candidate: Candidate) -> None:
        """A trigger has proposed this, at the latest post, and the judge has let it pass."""

    def close_day(self) -> None:
        """The day's counts are complete. The topics have not yet sent their daily update."""


MethodMaker = Callable[[Tracker], Method]


class NoMethod:
    """For a board that reads its journal again. Its topics are facts, and must not be found twice."""

    judge = PASS_NONE

    def __init__(self, tracker: Tracker) -> None:
        pass

    def consider(self, candidate: Candidate) -> None:
        pass

    def close_day(self) -> None:
        pass

"""A fitted model: plain numbers that turn the features of a series into a posterior for each type.

A three-day-old event looks nothing like a finished one, so a model has a stage for each of several ages.
"""

from math import exp, log
from operator import mul
from typing import Annotated

from msgspec import Meta, Struct

from detection.classifier.features import ALARM, FEATURES, Days, measure
from detection.messages import EVENT_TYPES, EventType
from detection.odds import logistic

Probabilities = dict[EventType, float]

# The bounds keep every score finite, whatever a model file holds.
LARGEST = 1e30
Number = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Positive = Annotated[float, Meta(ge=1 / LARGEST, le=LARGEST)]
Age = Annotated[int, Meta(ge=1)]


class Gaussian(Struct, frozen=True, forbid_unknown_fields=True):
    """One type's prior, and its normal distribution of each feature."""

    prior: Positive
    means: list[Number]
    deviations: list[Positive]

    def log_joint(self, row: list[float]) -> float:
        """The logarithm of the prior times Equation 1, less a constant."""
        return log(self.prior) - sum(
            log(deviation) + ((value - mean) / deviation) ** 2 / 2
            for value, mean, deviation in zip(row, self.means, self.deviations, strict=True)
        )


class BayesStage(Struct, frozen=True, tag="bayes", tag_field="method", forbid_unknown_fields=True):
    """The paper's naive Bayes."""

    days: Age
    emergency: Gaussian
    popular: Gaussian
    general: Gaussian

    def widths(self) -> set[int]:
        types = (self.emergency, self.popular, self.general)
        return {len(numbers) for kind in types for numbers in (kind.means, kind.deviations)}

    def posterior(self, row: list[float]) -> Probabilities:
        """Equations 2 and 3, in logarithms so that nothing underflows."""
        joints = {kind: getattr(self, kind).log_joint(row) for kind in EVENT_TYPES}
        best = max(joints.values())
        return normalised({kind: exp(joint - best) for kind, joint in joints.items()})


class Logit(Struct, frozen=True, forbid_unknown_fields=True):
    """The log odds of a yes: the bias plus the weighted features."""

    bias: Number
    weights: list[Number]

    def chance(self, row: list[float]) -> float:
        return logistic(self.bias + sum(map(mul, row, self.weights)))


class LogisticStage(Struct, frozen=True, tag="logistic", tag_field="method", forbid_unknown_fields=True):
    """Two questions: is it popular? If not, is it an emergency?"""

    days: Age
    popular: Logit
    emergency: Logit

    def widths(self) -> set[int]:
        return {len(self.popular.weights), len(self.emergency.weights)}

    def posterior(self, row: list[float]) -> Probabilities:
        popular, grave = self.popular.chance(row), self.emergency.chance(row)
        return {
            "emergency": (1 - popular) * grave,
            "popular": popular,
            "general": (1 - popular) * (1 - grave),
        }


Stage = BayesStage | LogisticStage


class TypeModel(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every list of numbers in a stage follows the order of `features`."""

    fitted_on: str
    features: Annotated[list[str], Meta(min_length=1)]
    # The scale of the training series, or None if they were outbreak power as topics have it.
    typical_peak: Annotated[float, Meta(ge=0, le=LARGEST)] | None = None
    stages: Annotated[list[Stage], Meta(min_length=1)]
    # Days before that are unknown are not days that were quiet, so they have a fit of their own.
    stages_without_before: list[Stage] = []

    def __post_init__(self) -> None:
        if unknown := [name for name in self.features if name not in (*FEATURES, ALARM)]:
            raise ValueError(f"unknown feature {unknown[0]!r}")
        for stage in self.stages + self.stages_without_before:
            if stage.widths() != {len(self.features)}:
                raise ValueError(f"the stage of {stage.days} days does not have one number for each feature")

    def posterior(self, values: Days, before: Days = (), alarm_rank: float | None = None) -> Probabilities:
        """By the stage nearest in age. Days past the last stage are not read: the model never saw any."""
        if not any(values) and not any(before):
            return {"emergency": 0.0, "popular": 0.0, "general": 1.0}
        stages = self.stages if before else self.stages_without_before or self.stages
        values = values[: stages[-1].days]
        stage = min(stages, key=lambda stage: abs(stage.days - len(values)))
        return stage.posterior(measure(self.features, values, before, alarm_rank))


def normalised(weights: Probabilities) -> Probabilities:
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}


def likeliest(probabilities: Probabilities) -> EventType:
    return max(probabilities, key=probabilities.__getitem__)


def rounded(probabilities: Probabilities) -> Probabilities:
    return {kind: round(probability, 4) for kind, probability in probabilities.items()}

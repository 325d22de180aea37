"""A fitted model: plain numbers that turn the features of a series into a posterior for each type.

A three-day-old event looks nothing like a finished one, so a model has a stage for each of several ages.
"""

from math import exp, log
from typing import Annotated

from msgspec import Meta, Struct

from detection.classifier.features import FEATURES, Days, measure
from detection.messages import EVENT_TYPES, EventType

Probabilities = dict[EventType, float]

# The bounds keep every score finite, whatever a model file holds.
LARGEST = 1e30
Number = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
Positive = Annotated[float, Meta(ge=1 / LARGEST, le=LARGEST)]


class Gaussian(Struct, frozen=True, tag="bayes", tag_field="method", forbid_unknown_fields=True):
    """One type under naive Bayes: its prior, and a normal distribution for each feature."""

    prior: Positive
    means: list[Number]
    deviations: list[Positive]

    def fits(self, width: int) -> bool:
        return len(self.means) == len(self.deviations) == width

    def score(self, row: list[float]) -> float:
        """The logarithm of the prior times Equation 1, less a constant."""
        return log(self.prior) - sum(
            log(deviation) + ((value - mean) / deviation) ** 2 / 2
            for value, mean, deviation in zip(row, self.means, self.deviations, strict=True)
        )


class Linear(Struct, frozen=True, tag="logistic", tag_field="method", forbid_unknown_fields=True):
    """One type under logistic regression: a weight for each feature."""

    bias: Number
    weights: list[Number]

    def fits(self, width: int) -> bool:
        return len(self.weights) == width

    def score(self, row: list[float]) -> float:
        return self.bias + sum(value * weight for value, weight in zip(row, self.weights, strict=True))


class Stage(Struct, frozen=True, forbid_unknown_fields=True):
    """The three types, as they look after `days` days."""

    days: Annotated[int, Meta(ge=1)]
    types: dict[EventType, Gaussian | Linear]

    def posterior(self, row: list[float]) -> Probabilities:
        """Equations 2 and 3, in logarithms so that nothing underflows."""
        scores = {kind: self.types[kind].score(row) for kind in EVENT_TYPES}
        best = max(scores.values())
        return normalised({kind: exp(score - best) for kind, score in scores.items()})


class Model(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every list of numbers in a stage follows the order of `features`."""

    fitted_on: str
    features: Annotated[list[str], Meta(min_length=1)]
    # The scale of the training series, or None if they were outbreak power as topics have it.
    typical_peak: Annotated[float, Meta(ge=0, le=LARGEST)] | None = None
    stages: Annotated[list[Stage], Meta(min_length=1)]
    # Days before that are unknown are not days that were quiet, so they have a fit of their own.
    stages_without_before: list[Stage] = []

    def __post_init__(self) -> None:
        if unknown := [name for name in self.features if name not in FEATURES]:
            raise ValueError(f"unknown feature {unknown[0]!r}")
        for stage in self.stages + self.stages_without_before:
            for kind in EVENT_TYPES:
                if kind not in stage.types or not stage.types[kind].fits(len(self.features)):
                    raise ValueError(f"the stage of {stage.days} days lacks a number per feature for {kind}")

    def posterior(self, values: Days, before: Days = ()) -> Probabilities:
        """By the stage nearest in age. Days past the last stage are not read: the model never saw any."""
        stages = self.stages if before else self.stages_without_before or self.stages
        values = values[: stages[-1].days]
        stage = min(stages, key=lambda stage: abs(stage.days - len(values)))
        return stage.posterior(measure(self.features, values, before))


def normalised(weights: Probabilities) -> Probabilities:
    total = sum(weights.values())
    return {kind: weight / total for kind, weight in weights.items()}


def likeliest(probabilities: Probabilities) -> EventType:
    return max(probabilities, key=probabilities.__getitem__)


def rounded(probabilities: Probabilities) -> Probabilities:
    return {kind: round(probability, 4) for kind, probability in probabilities.items()}

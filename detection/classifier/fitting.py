"""Fitting a model to labelled series."""

from collections.abc import Sequence
from statistics import median
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from detection.arrays import Matrix
from detection.classifier.features import ALARM, PAPER_FEATURES, SIZE_FEATURES, measure
from detection.classifier.model import BayesStage, Gaussian, LogisticStage, Logit, Stage, TypeModel
from detection.errors import BurstwatchError
from detection.messages import EVENT_TYPES, EventType
from detection.odds import logistics

# Each example's type, as its place in EVENT_TYPES.
Labels = NDArray[np.intp]
Mask = NDArray[np.bool_]
FitMethod = Literal["bayes", "logistic"]

STAGE_DAYS = (1, 2, 3, 5, 7, 10, 14, 25, 40, 60, 90, 180, 365)
# No type's deviation is under this share of the feature's, or one that never varies would veto the rest.
DEVIATION_FLOOR = 0.1
RIDGE = 1.0
NEWTON_STEPS = 15
SIGNIFICANT_DIGITS = 5


class Example(Struct, gc=False):
    """A labelled series. Examples of one `group` are never split between training and testing.

    An `exported` one is the outbreak power of one of our events; the others may count anything.
    """

    values: list[float]
    before: list[float]
    type: EventType
    group: str
    exported: bool = False
    alarm_rank: float | None = None


class Recipe(Struct, frozen=True):
    method: FitMethod
    features: tuple[str, ...]


RECIPES = {
    # For outbreak power, whose scale differs from board to board: no feature changes with the scale.
    "live": Recipe("logistic", ("log_active_days", "last_day_share", ALARM)),
    "counts": Recipe(
        "logistic",
        (
            "log_average",
            "fluctuation",
            "log_kurtosis",
            "log_peak",
            "log_first_day",
            "log_first_run",
            "active_share",
            "early_share",
            "last_day_share",
            "active_before",
            "standing",
        ),
    ),
    "paper-five": Recipe("bayes", tuple(PAPER_FEATURES)),
    "paper-three": Recipe("bayes", ("average", "fluctuation", "kurtosis")),
}


def fit(examples: Sequence[Example], recipe: Recipe, fitted_on: str = "") -> TypeModel:
    """A model with a stage for each age up to that of the longest example."""
    stages = _fit_stages(examples, recipe)
    without_before = _fit_stages([replace(example, before=[]) for example in examples], recipe)
    exported = all(example.exported for example in examples)
    return TypeModel(
        fitted_on=fitted_on,
        features=list(recipe.features),
        typical_peak=None if exported else median(max(example.values) for example in examples),
        stages=stages,
        stages_without_before=[] if without_before == stages else without_before,
    )


def labels_of(examples: Sequence[Example]) -> Labels:
    present = {example.type for example in examples}
    if missing := [kind for kind in EVENT_TYPES if kind not in present]:
        raise BurstwatchError(f"no example is of type {' or '.join(missing)}; a model needs all three types")
    return np.array([EVENT_TYPES.index(example.type) for example in examples])


def feature_table(examples: Sequence[Example], features: Sequence[str], days: int) -> Matrix:
    """A row of features for the first `days` days of each example."""
    return np.array([measure(features, one.values[:days], one.before, one.alarm_rank) for one in examples])


def fit_stage(table: Matrix, labels: Labels, recipe: Recipe, days: int) -> Stage:
    emergency, popular, general = (labels == label for label in range(len(EVENT_TYPES)))
    if recipe.method == "bayes":
        return BayesStage(days, *(_fit_gaussian(table, rows) for rows in (emergency, popular, general)))
    # Whether attention lasts is no matter of size, or a steady subject on a busy board would be an emergency.
    shape_only = table * [name not in SIZE_FEATURES for name in recipe.features]
    return LogisticStage(
        days, _fit_logit(shape_only, popular), _fit_logit(table[~popular], emergency[~popular])
    )


def _fit_stages(examples: Sequence[Example], recipe: Recipe) -> list[Stage]:
    labels = labels_of(examples)
    longest = min(max(len(example.values) for example in examples), STAGE_DAYS[-1])
    return [
        fit_stage(feature_table(examples, recipe.features, days), labels, recipe, days)
        for days in [*(days for days in STAGE_DAYS if days < longest), longest]
    ]


def _fit_gaussian(table: Matrix, rows: Mask) -> Gaussian:
    deviations = np.maximum(table[rows].std(axis=0), DEVIATION_FLOOR * _scales(table))
    return Gaussian(_short(rows.mean()), [*map(_short, table[rows].mean(axis=0))], [*map(_short, deviations)])


def _fit_logit(table: Matrix, yes: Mask) -> Logit:
    """Logistic ridge regression on standardised features, by Newton's method."""
    centre, scales = table.mean(axis=0), _scales(table)
    inputs = np.column_stack([np.ones(len(table)), (table - centre) / scales])
    penalty = RIDGE * np.diag([0] + [1] * len(scales))
    weights = np.zeros(len(penalty))
    for _ in range(NEWTON_STEPS):
        chances = logistics(inputs @ weights)
        gradient = inputs.T @ (chances - yes) + penalty @ weights
        hessian = inputs.T * (chances * (1 - chances)) @ inputs + penalty
        weights -= np.linalg.solve(hessian, gradient)
    slopes = weights[1:] / scales
    return Logit(_short(weights[0] - slopes @ centre), [*map(_short, slopes)])


def _scales(table: Matrix) -> Matrix:
    """Each feature's standard deviation, or 1 where it does not vary."""
    deviations = table.std(axis=0)
    return np.where(deviations > 1e-9, deviations, 1.0)


def _short(number: float) -> float:
    return float(f"{number:.{SIGNIFICANT_DIGITS}g}")

"""Turns a candidate's features into the log-odds of a topic and of an emergency. It holds no state.

For each trigger and each of the two questions there is a weighted sum of features, plus the leaves of
small trees. All of it is data, which `burstwatch fit` writes.
"""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from detection.search.triggers import TRIGGERS

MAX_CONDITIONS = 3

Number = Annotated[float, Meta(ge=-1e6, le=1e6)]


class Condition(Struct, frozen=True, order=True, array_like=True, forbid_unknown_fields=True):
    feature: str
    is_above: bool
    bar: Number


class Leaf(Struct, array_like=True, forbid_unknown_fields=True):
    """Its value is added if all its conditions hold."""

    value: Number
    conditions: Annotated[list[Condition], Meta(max_length=MAX_CONDITIONS)]


class Formula(Struct, forbid_unknown_fields=True):
    bias: Number
    weights: dict[str, Number] = {}
    leaves: list[Leaf] = []


class Formulas(Struct, forbid_unknown_fields=True):
    topic: Formula
    emergency: Formula


class Odds(NamedTuple):
    topic: float
    emergency: float


class Judge:
    """For the candidates of one trigger."""

    def __init__(self, features: tuple[str, ...], formulas: Formulas) -> None:
        """Raises ValueError if a formula names a feature that the trigger lacks."""
        both = formulas.topic, formulas.emergency
        leaves = [(column, leaf) for column, formula in enumerate(both) for leaf in formula.leaves]
        named = {name for formula in both for name in formula.weights}
        named |= {condition.feature for _, leaf in leaves for condition in leaf.conditions}
        if unknown := named - set(features):
            raise ValueError(f"unknown feature {min(unknown)!r}")
        self._biases = np.array([formula.bias for formula in both])
        self._weights = np.array([[formula.weights.get(name, 0.0) for formula in both] for name in features])
        # A leaf with fewer conditions is filled up with ones that always hold.
        shape = MAX_CONDITIONS, len(leaves)
        self._columns, self._bars = np.zeros(shape, np.intp), np.full(shape, -np.inf)
        self._is_above, self._values = np.ones(shape, bool), np.zeros((len(leaves), len(both)))
        for number, (column, leaf) in enumerate(leaves):
            self._values[number, column] = leaf.value
            for place, condition in enumerate(leaf.conditions):
                self._columns[place, number] = features.index(condition.feature)
                self._bars[place, number], self._is_above[place, number] = condition.bar, condition.is_above

    def odds(self, features: NDArray[np.float64]) -> Odds:
        first, second, third = (features[self._columns] > self._bars) == self._is_above
        sums = self._biases + features @ self._weights + (first & second & third) @ self._values
        return Odds(*sums.tolist())


def judges(formulas: dict[str, Formulas]) -> list[Judge]:
    """In the order of the triggers. Raises ValueError if one has no formulas."""
    if missing := [trigger.name for trigger in TRIGGERS if trigger.name not in formulas]:
        raise ValueError(f"nothing for the trigger {missing[0]!r}")
    return [Judge(trigger.features, formulas[trigger.name]) for trigger in TRIGGERS]

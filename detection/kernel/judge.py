"""Turns a candidate's features into the log-odds of a topic and of an emergency. It holds no state.

For each trigger and each of the two questions there is a weighted sum of features, plus the leaves of
small trees. All of it is data, which `burstwatch fit` writes.
"""

from collections.abc import Mapping
from math import inf
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from detection.jit.compiled import inner
from detection.jit.references import by_reference
from detection.jit.tables import Row, Rows, Table
from detection.kernel.memory import MAX_CANDIDATE_FEATURES
from detection.kernel.search.candidates import Trigger
from detection.kernel.search.triggers import TRIGGERS
from detection.odds import logit

MAX_CONDITIONS = 3
# The log-odds of what is never right.
NEVER = -30.0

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


# A leaf with fewer conditions is filled up with ones that always hold.
_LEAF = np.dtype(
    [
        ("value", "f8"),
        ("bars", "f8", MAX_CONDITIONS),
        ("features", "u2", MAX_CONDITIONS),
        ("is_above", "u1", MAX_CONDITIONS),
    ],
    align=True,
)
_FORMULA = np.dtype(
    [("bias", "f8"), ("weights", "f8", MAX_CANDIDATE_FEATURES), ("first_leaf", "i8"), ("end_leaf", "i8")]
)


@by_reference
class Judge(NamedTuple):
    """The formulas as compiled code reads them: by trigger, and then by question."""

    formulas: Rows
    leaves: Rows
    # A candidate that reaches neither is dropped, and never costs a return to Python.
    least: Odds = Odds(-inf, -inf)


def unfitted_formulas(trigger: Trigger) -> Formulas:
    chance = trigger.unfitted_chance
    return Formulas(Formula(logit(chance) if chance else NEVER), Formula(NEVER))


def judge_of(formulas: Mapping[str, Formulas]) -> Judge:
    """Raises ValueError if a trigger that needs formulas has none, or they name a feature that it lacks."""
    rows, leaves = np.zeros((len(TRIGGERS), len(Odds._fields)), _FORMULA), list[object]()
    for its_rows, trigger in zip(rows, TRIGGERS, strict=True):
        if trigger.name not in formulas and trigger.unfitted_chance is None:
            raise ValueError(f"nothing for the trigger {trigger.name!r}")
        both, features = formulas.get(trigger.name, unfitted_formulas(trigger)), trigger.features
        for row, formula in zip(its_rows, (both.topic, both.emergency), strict=True):
            named = {one.feature for leaf in formula.leaves for one in leaf.conditions}
            if unknown := named.union(formula.weights) - set(features):
                raise ValueError(f"unknown feature {min(unknown)!r}")
            row["bias"], row["first_leaf"] = formula.bias, len(leaves)
            row["weights"][: len(features)] = [formula.weights.get(name, 0.0) for name in features]
            leaves += [_leaf_row(leaf, features) for leaf in formula.leaves]
            row["end_leaf"] = len(leaves)
    return Judge(rows, np.array(leaves, _LEAF))


def _leaf_row(leaf: Leaf, features: tuple[str, ...]) -> tuple[object, ...]:
    conditions = [(one.bar, features.index(one.feature), one.is_above) for one in leaf.conditions]
    conditions += [(-inf, 0, True)] * (MAX_CONDITIONS - len(conditions))
    return leaf.value, *zip(*conditions, strict=True)


@inner
def sift(judge: Judge, candidates: Table) -> None:
    """Gives the candidates their odds, and keeps those that are likely enough."""
    kept = 0
    for candidate in candidates.rows[: candidates.size[0]]:
        formulas, features = judge.formulas[candidate.trigger], candidate.features[: candidate.feature_count]
        topic = candidate.topic_odds = _odds(formulas[0], judge.leaves, features)
        emergency = candidate.emergency_odds = _odds(formulas[1], judge.leaves, features)
        if topic >= judge.least.topic or emergency >= judge.least.emergency:
            candidates.rows[kept], kept = candidate, kept + 1
    candidates.size[0] = kept


@inner
def _odds(formula: Row, leaves: Rows, features: Rows) -> float:
    total: float = formula.bias
    for place in range(len(features)):
        total += formula.weights[place] * features[place]
    for leaf in leaves[formula.first_leaf : formula.end_leaf]:
        holds = True
        for place in range(MAX_CONDITIONS):
            holds &= (features[leaf.features[place]] > leaf.bars[place]) == leaf.is_above[place]
        total += leaf.value * holds
    return total


# For methods that want every candidate, and none.
PASS_ALL = judge_of({trigger.name: Formulas(Formula(0), Formula(0)) for trigger in TRIGGERS})
PASS_NONE = PASS_ALL._replace(least=Odds(inf, inf))

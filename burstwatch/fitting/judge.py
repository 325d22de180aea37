"""Fits the judge by each trigger's recipe: a linear model, and then small boosted trees that correct it.

All triggers are fitted together, so each is credited only with the stories that the others would miss.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from burstwatch.fitting.bags import Bags, Question
from burstwatch.fitting.candidates import Found
from detection.arrays import Floats
from detection.kernel.judge import (
    MAX_CONDITIONS,
    NEVER,
    Condition,
    Formula,
    Formulas,
    Leaf,
    unfitted_formulas,
)
from detection.kernel.search.candidates import Recipe
from detection.kernel.search.triggers import TRIGGERS

# The log-odds of a typical candidate before anything is learnt.
_START = -3.0
_PENALTY, _BIAS_PENALTY = 3.0, 0.01
_ROUNDS = 400
_TREES = {
    "objective": "none",
    "num_leaves": MAX_CONDITIONS + 1,
    "learning_rate": 0.1,
    "min_sum_hessian_in_leaf": 2.0,
    "lambda_l2": 20.0,
    "feature_fraction": 0.2,
    "max_bin": 31,
    "feature_pre_filter": False,
    "num_threads": 1,
    "verbose": -1,
}


class Columns(NamedTuple):
    """Some features of one trigger's candidates, and where those stand among the bags' members."""

    names: list[str]
    directions: list[int]
    values: NDArray[np.float32]
    places: NDArray[np.intp]


def fit_judge(sets: Sequence[Found], otherwise: dict[str, Formulas]) -> dict[str, Formulas]:
    """Where the sets lack stories or noise for a trigger and a question, `otherwise` gives the formula."""
    topics = _fit([found for found in sets if not found.labelled.truth.partial], "topic")
    emergencies, never, fitted = _fit(sets, "emergency"), Formula(NEVER), {}
    for number, trigger in enumerate(TRIGGERS):
        known = otherwise.get(trigger.name, unfitted_formulas(trigger))
        fitted[trigger.name] = Formulas(
            topics.get(number, known.topic) if trigger.topic else never,
            emergencies.get(number, known.emergency) if trigger.emergency else never,
        )
    return fitted


def _fit(sets: Sequence[Found], question: Question) -> dict[int, Formula]:
    if not sets:
        return {}
    bags = Bags(sets, question)
    recipes: dict[int, Recipe] = {
        number: getattr(TRIGGERS[number], question)
        for number, places in enumerate(bags.places)
        if len(set(bags.is_story[bags.bag_of[places]].tolist())) == 2
    }
    if not recipes:
        return {}
    linear = [_columns(bags, number, recipe.linear) for number, recipe in recipes.items()]
    lines, odds = _fit_linear(bags, linear)
    formulas = dict(zip(recipes, lines, strict=True))
    for number, recipe in recipes.items():
        formulas[number].leaves = [
            Leaf(NEVER, [Condition(name, False, least)]) for name, least in recipe.least.items()
        ]
    trees = {
        number: _columns(bags, number, recipe.trees) for number, recipe in recipes.items() if recipe.trees
    }
    for number, leaves in zip(trees, _fit_trees(bags, list(trees.values()), odds), strict=True):
        formulas[number].leaves += leaves
    return formulas


def _columns(bags: Bags, trigger: int, listed: str) -> Columns:
    names = [name.lstrip("+-") for name in listed.split()]
    directions = [name.startswith("+") - name.startswith("-") for name in listed.split()]
    values = bags.features[trigger][:, list(map(TRIGGERS[trigger].features.index, names))]
    return Columns(names, directions, values, bags.places[trigger])


def _fit_linear(bags: Bags, triggers: list[Columns]) -> tuple[list[Formula], Floats]:
    """Also returns the odds that the formulas give."""
    means = [its.values.mean(0) for its in triggers]
    spreads = [np.maximum(its.values.std(0), 0.05) for its in triggers]
    scaled = [
        np.column_stack([np.ones(len(its.values)), (its.values - mean) / spread])
        for its, mean, spread in zip(triggers, means, spreads, strict=True)
    ]
    signs = np.concatenate([[0, *its.directions] for its in triggers])
    penalties = np.concatenate([[_BIAS_PENALTY, *[_PENALTY] * len(its.names)] for its in triggers])
    cuts = np.cumsum([its.shape[1] for its in scaled])[:-1]

    def odds_of(weights: Floats) -> Floats:
        odds = np.full(len(bags.bag_of), NEVER)
        for columns, values, its in zip(triggers, scaled, np.split(weights, cuts), strict=True):
            odds[columns.places] = _START + values @ its
        return odds

    def objective(weights: Floats) -> tuple[float, Floats]:
        loss, gradient, _ = bags.loss(odds_of(weights))
        slopes = [gradient[columns.places] @ values for columns, values in zip(triggers, scaled, strict=True)]
        return loss + penalties @ weights**2 / 2, np.concatenate(slopes) + penalties * weights

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    best = minimize(objective, np.zeros(len(signs)), jac=True, bounds=bounds).x
    formulas = []
    for columns, mean, spread, its in zip(triggers, means, spreads, np.split(best, cuts), strict=True):
        weights = dict(zip(columns.names, (its[1:] / spread).round(4).tolist(), strict=True))
        formulas.append(Formula(round(float(_START + its[0] - its[1:] @ (mean / spread)), 4), weights))
    return formulas, odds_of(best)


def _fit_trees(bags: Bags, triggers: list[Columns], linear: Floats) -> Iterator[list[Leaf]]:
    """In each round every trigger gets one tree, against what all of them together still get wrong."""
    odds, boosters = linear.copy(), []
    for columns in triggers:
        options = _TREES | {"monotone_constraints": columns.directions}
        boosters.append(lightgbm.Booster(options, lightgbm.Dataset(columns.values, params=options)))
    for _ in range(_ROUNDS if triggers else 0):
        _, gradient, curvature = bags.loss(odds)
        for booster, (*_, places) in zip(boosters, triggers, strict=True):
            odds[places] = linear[places] + _grow(booster, gradient[places], curvature[places])
    for booster, columns in zip(boosters, triggers, strict=True):
        # Leaves with the same conditions are merged, since each one costs time when judging.
        values: defaultdict[tuple[Condition, ...], float] = defaultdict(float)
        for tree in booster.dump_model()["tree_info"]:
            for leaf in _leaves(tree["tree_structure"], columns.names, []):
                values[tuple(sorted(leaf.conditions))] += leaf.value
        yield [Leaf(round(value, 4), list(conditions)) for conditions, value in values.items()]


def _grow(booster: Any, gradient: Floats, curvature: Floats) -> Floats:
    """Adds a tree, and returns the predictions so far. `eval_train` has them cached, unlike `predict`."""
    booster.update(fobj=lambda *_: (gradient, curvature))
    [(_, _, sums, _)] = booster.eval_train(lambda sums, _: ("sums", sums, False))
    return np.asarray(sums)


def _leaves(node: dict[str, Any], names: Sequence[str], conditions: list[Condition]) -> Iterator[Leaf]:
    if "leaf_value" in node:
        yield Leaf(node["leaf_value"], conditions)
        return
    name, bar = names[node["split_feature"]], round(node["threshold"], 4)
    yield from _leaves(node["left_child"], names, [*conditions, Condition(name, False, bar)])
    yield from _leaves(node["right_child"], names, [*conditions, Condition(name, True, bar)])

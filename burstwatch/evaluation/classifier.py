"""The experiments of Ma et al., and cross-validation by age, which they did not need."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from random import Random
from statistics import fmean

import numpy as np

from burstwatch.evaluation.results import Cell, Results
from burstwatch.evaluation.scores import Scores
from burstwatch.evaluation.validation import (
    Learner,
    cross_validate,
    deal_folds,
    deal_thirds,
    learner,
    mean_scores,
    type_scores,
)
from detection.classifier.features import PAPER_FEATURES
from detection.classifier.fitting import RECIPES, STAGE_DAYS, Example, Recipe, feature_table, labels_of
from detection.classifier.model import TypeModel, likeliest
from detection.messages import EVENT_TYPES

WHOLE = STAGE_DAYS[-1]
AGES = {"3_days": 3, "7_days": 7, "whole": WHOLE}
# With no subset of one feature, interactions of four or five cannot be told from the smaller ones.
INTERACTION_ORDERS = (1, 2, 3)


class Experiments:
    """All models meet the same splits, so that their scores can be paired."""

    def __init__(self, examples: Sequence[Example], folds: int, repeats: int, seed: int) -> None:
        random = Random(seed)
        self._examples = examples
        self._labels = labels_of(examples)
        self._foldings = [deal_folds(examples, folds, random) for _ in range(repeats)]
        self._thirds = deal_thirds(examples, repeats, random)

    def by_age(self) -> Results:
        rows: list[dict[str, Cell]] = []
        for name, recipe in RECIPES.items():
            row: dict[str, Cell] = {"model": name}
            for age, days in AGES.items():
                table = feature_table(self._examples, recipe.features, days)
                row[age] = fmean(
                    mean_scores(cross_validate(table, self._labels, folds, learner(recipe))).f1
                    for folds in self._foldings
                )
            rows.append(row)
        method = f"{len(self._foldings[0])} folds by group, mean of {len(self._foldings)} shuffles"
        return Results("by_age", f"Macro F1 by the age of a series ({method})", rows)

    def by_type(self) -> Results:
        rows: list[dict[str, Cell]] = []
        for name, recipe in RECIPES.items():
            runs = self._on_thirds(recipe.features, learner(recipe))
            rows += [
                {"model": name} | row for row in _type_rows([*map(mean_scores, zip(*runs, strict=True))])
            ]
        return Results("by_type", f"Each type, mean of {len(self._thirds)} held-out thirds (Table 4)", rows)

    def methods(self) -> Results:
        from burstwatch.evaluation.significance import RIVALS

        rows: list[dict[str, Cell]] = []
        for name, recipe in RECIPES.items():
            for method, predict in {
                "naive Bayes": learner(Recipe("bayes", recipe.features)),
                "two-step logistic": learner(Recipe("logistic", recipe.features)),
                **RIVALS,
            }.items():
                scores = mean_scores([*map(mean_scores, self._on_thirds(recipe.features, predict))])
                rows.append({"features": name, "method": method} | scores._asdict())
        return Results("methods", "Methods on the same features and thirds (Table 5)", rows)

    def feature_study(self) -> Iterator[Results]:
        """Naive Bayes on each of the 26 subsets of two or more of the paper's features."""
        from burstwatch.evaluation.significance import analyse_variance, paired_t_test

        runs = {
            subset: [mean_scores(run).f1 for run in self._on_thirds(subset, learner(Recipe("bayes", subset)))]
            for size in range(2, len(PAPER_FEATURES) + 1)
            for subset in combinations(PAPER_FEATURES, size)
        }
        rows: list[dict[str, Cell]] = []
        for subset in sorted(runs, key=lambda subset: -fmean(runs[subset])):
            gain, t, p = paired_t_test(runs[subset], runs[tuple(PAPER_FEATURES)])
            rows.append(
                {"features": " ".join(subset), "f1": fmean(runs[subset]), "gain": gain, "t": t, "p": p}
            )
        yield Results("subsets", "Feature subsets, with a paired t-test against all five (Tables 1, 2)", rows)
        yield Results(
            "variance",
            "Analysis of variance of macro F1: features and their interactions (Figure 6)",
            [
                {"features": " × ".join(term), "effect": test.effect, "F": test.statistic, "p": test.p}
                for order in INTERACTION_ORDERS
                for term, test in analyse_variance(runs, order).items()
            ],
        )

    def _on_thirds(self, features: Sequence[str], predict: Learner) -> list[list[Scores]]:
        table = feature_table(self._examples, features, WHOLE)
        return [cross_validate(table, self._labels, [third], predict) for third in self._thirds]


def score_model(model: TypeModel, examples: Sequence[Example]) -> Results:
    """A fitted model as it is. The scores are fair only on examples that it has not seen."""
    guesses = [
        EVENT_TYPES.index(likeliest(model.posterior(each.values, each.before, each.alarm_rank)))
        for each in examples
    ]
    rows = _type_rows(type_scores(labels_of(examples), np.array(guesses)))
    return Results("model", f"The model on {len(examples)} series", rows)


def _type_rows(by_type: Sequence[Scores]) -> list[dict[str, Cell]]:
    named = zip([*EVENT_TYPES, "mean"], [*by_type, mean_scores(by_type)], strict=True)
    return [{"type": kind} | scores._asdict() for kind, scores in named]

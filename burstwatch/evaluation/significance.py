"""The statistical tests of Ma et al., section 5, and the methods they compare. Needs the `evaluate` extra."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from burstwatch.evaluation.validation import Learner
from detection.arrays import Matrix
from detection.classifier.fitting import Labels

Subset = tuple[str, ...]

# Scores that vary less than this do not vary, and no test can be made on them.
NO_VARIANCE = 1e-12


class Significance(NamedTuple):
    """`effect` is in units of the score. The others are None when nothing varies by chance."""

    effect: float
    statistic: float | None
    p: float | None


def paired_t_test(first: Sequence[float], second: Sequence[float]) -> Significance:
    """Table 2: whether two models, scored on the same splits, differ. `p` is two-tailed."""
    differences = np.subtract(first, second)
    if differences.var() < NO_VARIANCE:
        return Significance(float(differences.mean()), None, None)
    test = stats.ttest_rel(first, second)
    return Significance(float(differences.mean()), float(test.statistic), float(test.pvalue))


def analyse_variance(runs: Mapping[Subset, Sequence[float]], order: int) -> dict[Subset, Significance]:
    """Figure 6: an F-test of each feature's effect on the score, or of each interaction of `order` features.

    Each feature is a factor, in or out, coded 1 or -1. The linear model holds all terms up to `order`. A term
    has one degree of freedom, so its type III sum of squares is its squared coefficient over its leverage.
    """
    features = list(dict.fromkeys(name for subset in runs for name in subset))
    terms = [term for size in range(order + 1) for term in combinations(features, size)]
    design = np.array(
        [
            [prod(1.0 if name in subset else -1.0 for name in term) for term in terms]
            for subset, results in runs.items()
            for _ in results
        ]
    )
    observed = np.concatenate(list(runs.values()))
    inverse = np.linalg.inv(design.T @ design)
    coefficients = inverse @ design.T @ observed
    freedom = len(observed) - len(terms)
    error = np.sum((observed - design @ coefficients) ** 2) / freedom

    def f_test(coefficient: float, leverage: float) -> Significance:
        if error < NO_VARIANCE:
            return Significance(2 * coefficient, None, None)
        statistic = float(coefficient**2 / leverage / error)
        return Significance(2 * coefficient, statistic, float(stats.f.sf(statistic, 1, freedom)))

    return {
        term: f_test(coefficient, leverage)
        for term, coefficient, leverage in zip(terms, coefficients.tolist(), inverse.diagonal(), strict=True)
        if len(term) == order
    }


def standard_learner(classifier: Any) -> Learner:
    """A scikit-learn classifier on standardised features."""

    def predict(training: Matrix, labels: Labels, testing: Matrix) -> Labels:
        return np.asarray(make_pipeline(StandardScaler(), classifier).fit(training, labels).predict(testing))

    return predict


# Table 5. Its "SMO" is the usual solver of a linear support vector machine.
RIVALS = {
    "multinomial logistic": standard_learner(LogisticRegression()),
    "linear SVM": standard_learner(SVC(kernel="linear")),
}

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from detection.classifier.fitting import RECIPES, RIDGE, Recipe, fit, fit_stage
from detection.classifier.model import likeliest
from detection.errors import BurstwatchError
from tests.labelled_series import labelled_series

THREE = ("fluctuation", "skewness", "kurtosis")


def three_clouds(seed):
    labels = np.arange(90) % 3
    return np.random.default_rng(seed).normal(size=(90, 3)) * [1, 2, 3] + np.eye(3)[labels] * 2, labels


def posteriors(table, labels, method):
    stage = fit_stage(table, labels, Recipe(method, THREE), days=1)
    return np.array([list(stage.posterior(row).values()) for row in table.tolist()])


@pytest.mark.parametrize("seed", range(3))
def test_naive_bayes_agrees_with_scikit_learn(seed):
    table, labels = three_clouds(seed)
    expected = GaussianNB().fit(table, labels).predict_proba(table)
    assert posteriors(table, labels, "bayes") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_logistic_regression_agrees_with_scikit_learn(seed):
    table, labels = three_clouds(seed)
    popular = LogisticRegression(C=1 / RIDGE).fit(scale(table), labels == 1).predict_proba(scale(table))
    assert posteriors(table, labels, "logistic")[:, 1] == pytest.approx(popular[:, 1], abs=2e-3)


@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_types_series_that_it_has_not_seen(name):
    model = fit(labelled_series(seed=1), RECIPES[name])
    right = [likeliest(model.posterior(e.values, e.before)) == e.type for e in labelled_series(seed=2)]
    assert np.mean(right) > 0.9


def test_young_series_and_those_with_no_days_before_have_fits_of_their_own():
    model = fit(labelled_series(seed=1), RECIPES["counts"])
    unseen = labelled_series(seed=2)
    assert np.mean([likeliest(model.posterior(e.values[:3], e.before)) == e.type for e in unseen]) > 0.9
    assert np.mean([likeliest(model.posterior(e.values)) == e.type for e in unseen]) > 0.9


@pytest.mark.parametrize("name", RECIPES)
def test_one_flat_example_of_each_type_gives_even_chances(name):
    examples = labelled_series(seed=1, each=1)
    for example in examples:
        example.values, example.before = [3.0], []
    posterior = fit(examples, RECIPES[name]).posterior([1e12, 0.0], [1e12])
    assert list(posterior.values()) == pytest.approx([1 / 3] * 3, abs=1e-3)


def test_a_missing_type_is_named():
    with pytest.raises(BurstwatchError, match="no example is of type popular"):
        fit([e for e in labelled_series(seed=1) if e.type != "popular"], RECIPES["counts"])

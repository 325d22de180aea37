from math import isfinite
from random import Random

import numpy as np
import pytest
from scipy import stats

from detection.classifier.features import FEATURES, PAPER_FEATURES, SIZE_FEATURES, measure, outliers


def random_series(seed):
    random = Random(seed)
    return [random.expovariate(0.1) ** 2 for _ in range(random.randint(2, 60))]


@pytest.mark.parametrize("seed", range(30))
def test_the_five_features_equal_a_plain_computation(seed):
    values = random_series(seed)
    days = len(values)
    z = stats.zscore(values, ddof=1)
    t = np.abs(values - np.median(values)) / stats.median_abs_deviation(values)
    expected = [
        np.mean(values),
        stats.variation(values, ddof=1),
        sum(z**3) / (days - 1),
        sum(z**4) / (days - 1),
        sum(t > 5),
    ]
    assert measure(PAPER_FEATURES, values, []) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("values", [[7.0], [7.0] * 40, [0.1] * 3, [0.0] * 5])
def test_a_flat_series_has_its_level_and_nothing_else(values):
    assert measure(PAPER_FEATURES, values, []) == [pytest.approx(values[0]), 0, 0, 0, 0]


def test_outliers_are_found_when_most_days_are_alike():
    assert outliers([30, 1] + [0] * 38) == 1


@pytest.mark.parametrize("values", [[0.0], [5e-324, 0.0], [5e-324, 1e12], [1e12] * 400, [1e-200, 3e-200]])
@pytest.mark.parametrize("before", [[], [0.0], [1e12, 5e-324]])
def test_every_feature_is_finite(values, before):
    assert all(map(isfinite, measure(FEATURES, values, before)))


@pytest.mark.parametrize("seed", range(5))
def test_only_the_size_features_change_with_the_scale(seed):
    values, before = random_series(seed), random_series(seed + 100)
    louder = [1024 * value for value in values], [1024 * value for value in before]
    changed = {name for name, of in FEATURES.items() if of(values, before) != pytest.approx(of(*louder))}
    assert changed == SIZE_FEATURES

from itertools import combinations
from random import Random

import pytest
from scipy import stats

from burstwatch.evaluation.significance import analyse_variance, paired_t_test

THREE_FEATURES = [0.973, 0.882, 0.944, 1, 0.914, 0.973, 1, 0.973, 0.973, 0.914]
FIVE_FEATURES = [0.973, 0.882, 0.914, 1, 0.849, 0.944, 0.849, 0.944, 0.849, 0.882]


def test_the_papers_table_1_gives_its_t_statistic():
    """Table 2 says 2.761; the three decimals that Table 1 prints give 2.768."""
    test = paired_t_test(THREE_FEATURES, FIVE_FEATURES)
    assert test == pytest.approx((0.046, 2.768, 0.022), abs=5e-4)


def test_scores_that_never_differ_have_no_statistic():
    assert paired_t_test([0.9, 0.8], [0.9, 0.8]) == (0, None, None)


def test_with_one_factor_the_f_test_is_a_one_way_analysis():
    test = analyse_variance({("a",): THREE_FEATURES, (): FIVE_FEATURES}, order=1)["a",]
    assert (test.statistic, test.p) == pytest.approx(tuple(stats.f_oneway(THREE_FEATURES, FIVE_FEATURES)))


def test_a_planted_effect_and_a_planted_interaction_are_found():
    random = Random(0)
    runs = {
        subset: [
            0.2 * ("a" in subset) + 0.1 * (("b" in subset) == ("c" in subset)) + random.gauss(0, 0.02)
            for _ in range(10)
        ]
        for size in range(2, 6)
        for subset in combinations("abcde", size)
    }
    assert analyse_variance(runs, order=1)["a",].effect == pytest.approx(0.2, abs=0.02)
    assert [term for term, test in analyse_variance(runs, order=2).items() if test.p < 0.001] == [("b", "c")]
    assert min(test.p for test in analyse_variance(runs, order=3).values()) > 0.001

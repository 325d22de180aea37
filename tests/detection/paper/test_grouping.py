from random import Random

import numpy as np
import pytest

from detection.kernel.counts.segments import score, sums_and_devs
from detection.paper.grouping import group, places_of
from tests import chen

EARLY, LATE = [0.7, 0.7, 0, -0.7], [-0.7, 0, 0.7, 0.7]


def seeds(devs, places, max_cost=2.4):
    pairs = np.array([(rank, row) for rank, rows in enumerate(places) for row in rows]).reshape(-1, 2)
    return group(np.array(devs, float), places_of(*pairs.T, len(places)), max_cost).tolist()


def random_counts(random, days=10):
    return [random.choice([0, 0, 1, 3, 80]) for _ in range(days)]


def test_the_papers_worked_example():
    """The paper prints 0.72, where its own formula gives 0.707."""
    [sums], [devs] = sums_and_devs(np.array([[2, 1, 2, 3, 0, 2, 6, 5, 4, 7, 3]], float))
    assert sums.tolist() == [8] * 4 + [0] + [27] * 6
    assert devs == pytest.approx([-0.707] * 4 + [0] + [0.707] * 6, abs=5e-4)
    assert score(27, devs[-1], alpha=0.16) == pytest.approx(1.234, abs=5e-4)


@pytest.mark.parametrize("counts", [[0, 0, 0], [4, 500, 2], [7, 0, 7]])
def test_segments_that_do_not_differ_have_no_deviation(counts):
    assert not sums_and_devs(np.array([counts], float))[1].any()


def test_features_must_share_both_their_days_and_their_posts():
    assert seeds([EARLY, EARLY, LATE, EARLY], [{1, 2}, {3, 4}, {1, 2}, {1, 2, 9}]) == [0, 1, 2, 0]


def test_the_cost_limit_is_exclusive():
    half_shared = [{1, 2}, {2, 3}]
    assert seeds([EARLY] * 2, half_shared, max_cost=2.0) == [0, 1]
    assert seeds([EARLY] * 2, half_shared, max_cost=2.01) == [0, 0]


def test_the_cheapest_joins_first_and_must_then_be_matched_too():
    assert seeds([EARLY] * 3, [{1, 2, 3, 4}, {1, 8}, {3, 4}]) == [0, 1, 0]


@pytest.mark.parametrize("seed", range(40))
def test_the_groups_equal_those_of_figure_1_done_plainly(seed):
    random = Random(seed)
    shapes = [random_counts(random) for _ in range(3)]
    devs = [
        chen.dev_vector([count * random.choice([0, 1, 1, 1, 2, 3]) for count in random.choice(shapes)])
        for _ in range(25)
    ]
    places = [random.choices(range(12), k=random.randint(0, 12)) for _ in devs]
    max_cost = random.choice([1.5, 2.4, 6])
    groups = chen.figure_1(range(25), devs, [*map(set, places)], max_cost)
    seed_of = {member: members[0] for members in groups for member in members}
    assert seeds(devs, places, max_cost) == [seed_of[feature] for feature in range(25)]

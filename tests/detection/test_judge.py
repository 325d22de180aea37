"""The judge's arrays give what its formulas say."""

from random import Random

import numpy as np
import pytest

from detection.judge import MAX_CONDITIONS, Condition, Formula, Formulas, Judge, Leaf, judges
from detection.search.triggers import TRIGGERS

FEATURES = tuple("abcdef")
# So few that features often lie exactly on a bar.
VALUES = -2.0, -0.5, 0.0, 0.5, 3.0


def random_formula(random):
    def condition():
        return Condition(random.choice(FEATURES), random.random() < 0.5, random.choice(VALUES))

    weights = {name: random.gauss() for name in random.sample(FEATURES, random.randint(0, len(FEATURES)))}
    leaves = [
        Leaf(random.gauss(), [condition() for _ in range(random.randint(0, MAX_CONDITIONS))])
        for _ in range(random.choice((0, 1, 20)))
    ]
    return Formula(random.gauss(), weights, leaves)


def plainly(formula, features):
    total = formula.bias + sum(weight * features[name] for name, weight in formula.weights.items())
    for leaf in formula.leaves:
        if all((features[its.feature] > its.bar) == its.is_above for its in leaf.conditions):
            total += leaf.value
    return total


def test_the_odds_are_those_of_a_plain_evaluation():
    random = Random(1)
    for _ in range(100):
        topic, emergency = random_formula(random), random_formula(random)
        judge = Judge(FEATURES, Formulas(topic, emergency))
        for _ in range(10):
            features = {name: random.choice(VALUES) for name in FEATURES}
            odds = judge.odds(np.array([*features.values()]))
            assert odds.topic == pytest.approx(plainly(topic, features))
            assert odds.emergency == pytest.approx(plainly(emergency, features))


@pytest.mark.parametrize(
    "formula", [Formula(0, {"z": 1}), Formula(0, leaves=[Leaf(1, [Condition("z", True, 0)])])]
)
def test_a_feature_that_the_trigger_lacks_is_named(formula):
    with pytest.raises(ValueError, match="unknown feature 'z'"):
        Judge(FEATURES, Formulas(Formula(0), formula))


def test_judges_go_by_the_order_of_the_triggers_and_not_of_the_file():
    numbered = list(enumerate(TRIGGERS))
    formulas = {trigger.name: Formulas(Formula(n), Formula(-n)) for n, trigger in reversed(numbered)}
    for judge, (n, trigger) in zip(judges(formulas), numbered, strict=True):
        assert judge.odds(np.zeros(len(trigger.features))) == (n, -n)

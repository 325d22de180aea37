"""The judge's arrays give what its formulas say."""

from random import Random

import pytest

from detection.jit.compiled import compiled
from detection.kernel.judge import MAX_CONDITIONS, Condition, Formula, Formulas, Leaf, Odds, judge_of, sift
from detection.kernel.memory import empty_scratch
from detection.kernel.search.triggers import TRIGGERS
from detection.methods.candidate import take_candidates
from detection.odds import logistic

FEATURES = TRIGGERS[0].features[:6]
# So few that features often lie exactly on a bar.
VALUES = -2.0, -0.5, 0.0, 0.5, 3.0


@compiled
def run_sift(judge, candidates):
    sift(judge, candidates)


def sifted(judge, *proposed):
    """Each is a trigger's place and its first features."""
    scratch = empty_scratch(1)
    for row, (trigger, features) in zip(scratch.candidates.rows, proposed, strict=False):
        row["trigger"], row["feature_count"], row["features"][: len(features)] = (
            trigger,
            len(features),
            features,
        )
    scratch.candidates.size[0] = len(proposed)
    run_sift(judge, scratch.candidates)
    return take_candidates(scratch)


def for_all(topic, emergency):
    return judge_of({trigger.name: Formulas(topic, emergency) for trigger in TRIGGERS})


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
        judge = for_all(topic, emergency)
        for _ in range(10):
            features = {name: random.choice(VALUES) for name in FEATURES}
            odds = sifted(judge, (1, [*features.values()]))[0].odds
            assert odds.topic == pytest.approx(plainly(topic, features))
            assert odds.emergency == pytest.approx(plainly(emergency, features))


@pytest.mark.parametrize(
    "formula", [Formula(0, {"z": 1}), Formula(0, leaves=[Leaf(1, [Condition("z", True, 0)])])]
)
def test_a_feature_that_the_trigger_lacks_is_named(formula):
    with pytest.raises(ValueError, match="unknown feature 'z'"):
        for_all(Formula(0), formula)


def test_judges_go_by_the_order_of_the_triggers_and_not_of_the_file():
    numbered = list(enumerate(TRIGGERS))
    formulas = {trigger.name: Formulas(Formula(n), Formula(-n)) for n, trigger in reversed(numbered)}
    candidates = sifted(judge_of(formulas), *((n, [0.0]) for n, _ in numbered))
    assert [candidate.odds for candidate in candidates] == [(n, -n) for n, _ in numbered]


def test_a_candidate_is_kept_if_it_reaches_either_bar():
    judge = for_all(Formula(0, {FEATURES[0]: 1}), Formula(0, {FEATURES[1]: 1}))._replace(least=Odds(1.0, 2.0))
    kept = sifted(judge, (0, [0.9, 1.9]), (1, [1, 0]), (2, [0, 0]), (3, [0, 2]))
    assert [(one.trigger, *one.features) for one in kept] == [(1, 1, 0), (3, 0, 2)]


def test_a_new_trigger_has_its_own_chance_and_cannot_page_until_it_is_fitted(monkeypatch):
    new = TRIGGERS[0]._replace(name="new", unfitted_chance=0.75)
    monkeypatch.setattr("detection.kernel.judge.TRIGGERS", (new,))
    [unfitted] = sifted(judge_of({}), (0, [0.0]))
    assert list(map(logistic, unfitted.odds)) == pytest.approx([0.75, 0], abs=1e-9)
    [fitted] = sifted(judge_of({"new": Formulas(Formula(-1), Formula(2))}), (0, [0.0]))
    assert fitted.odds == (-1, 2)

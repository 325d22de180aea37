from random import Random

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from burstwatch.evaluation.classifier import Experiments
from burstwatch.evaluation.validation import deal_folds, type_scores
from detection.errors import BurstwatchError
from detection.messages import EVENT_TYPES
from tests.labelled_series import labelled_series


@pytest.mark.parametrize("seed", range(5))
def test_each_example_is_held_out_once_with_its_whole_group(seed):
    examples = labelled_series(seed)
    folds = deal_folds(examples, 10, Random(seed))
    assert np.sum(folds, axis=0).tolist() == [1] * len(examples)
    groups = np.array([example.group for example in examples])
    assert not any(set(groups[fold]) & set(groups[~fold]) for fold in folds)


def test_a_type_with_one_group_is_named():
    examples = [e for e in labelled_series(seed=0) if e.type != "general" or e.group == "general 0"]
    with pytest.raises(BurstwatchError, match="too few groups of type general"):
        deal_folds(examples, 10, Random(0))


def test_scores_agree_with_scikit_learn():
    labels, guesses = np.random.default_rng(0).integers([[3], [2]], size=(2, 50))
    expected = precision_recall_fscore_support(labels, guesses, zero_division=0)[:3]
    assert np.transpose(type_scores(labels, guesses)) == pytest.approx(np.array(expected))


def test_random_labels_score_no_better_than_chance():
    examples, random = labelled_series(seed=0, each=40), Random(0)
    for example in examples:
        example.type = random.choice(EVENT_TYPES)
    assert max(row["whole"] for row in Experiments(examples, 5, 2, seed=0).by_age().rows) < 0.45

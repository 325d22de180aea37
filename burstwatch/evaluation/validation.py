"""Testing a classifier on examples that it was not fitted on. A group is never on both sides."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from random import Random

import numpy as np

from burstwatch.evaluation.scores import Scores, scores, share
from detection.arrays import Matrix
from detection.classifier.fitting import Example, Labels, Mask, Recipe, fit_stage, labels_of
from detection.classifier.model import likeliest
from detection.errors import BurstwatchError
from detection.messages import EVENT_TYPES

# True for the examples that are held out.
Split = Mask
# From the training features, their labels and the test features to the test labels.
Learner = Callable[[Matrix, Labels, Matrix], Labels]

# Ma et al. test on a third of each type.
THIRDS = 3


def learner(recipe: Recipe) -> Learner:
    """The same fitting and prediction as `train` and `classify`."""

    def predict(training: Matrix, labels: Labels, testing: Matrix) -> Labels:
        stage = fit_stage(training, labels, recipe, days=1)
        return np.array([EVENT_TYPES.index(likeliest(stage.posterior(row))) for row in testing.tolist()])

    return predict


def deal_folds(examples: Sequence[Example], count: int, random: Random) -> list[Split]:
    """Shuffles the groups and deals them out type by type, so that the folds have like shares of each."""
    labels = labels_of(examples)
    members = defaultdict(list)
    for index, example in enumerate(examples):
        members[example.group].append(index)
    groups = random.sample(list(members.values()), len(members))
    groups.sort(key=lambda group: labels[group[0]])
    fold_of = np.empty(len(examples), dtype=int)
    for turn, group in enumerate(groups):
        fold_of[group] = turn % count
    folds = [fold_of == fold for fold in range(min(count, len(groups)))]
    for label, kind in enumerate(EVENT_TYPES):
        if any(label not in labels[~fold] for fold in folds):
            raise BurstwatchError(f"too few groups of type {kind} to both fit and test on it")
    return folds


def deal_thirds(examples: Sequence[Example], repeats: int, random: Random) -> list[Split]:
    """The repeated splits of section 5.2."""
    return [deal_folds(examples, THIRDS, random)[0] for _ in range(repeats)]


def cross_validate(table: Matrix, labels: Labels, folds: Sequence[Split], predict: Learner) -> list[Scores]:
    """Each type's scores over the examples that the folds hold out."""
    guesses = np.concatenate([predict(table[~fold], labels[~fold], table[fold]) for fold in folds])
    return type_scores(np.concatenate([labels[fold] for fold in folds]), guesses)


def type_scores(labels: Labels, guesses: Labels) -> list[Scores]:
    right, claimed, wanted = (
        np.bincount(some, minlength=len(EVENT_TYPES)).tolist()
        for some in (labels[labels == guesses], guesses, labels)
    )
    return [*map(scores, map(share, right, claimed), map(share, right, wanted))]


def mean_scores(several: Sequence[Scores]) -> Scores:
    """Over the types, this is the macro average."""
    return Scores(*np.mean(several, axis=0).tolist())

"""Groups candidates into bags, for multiple-instance learning.

A story is told if any one of its candidates fires, and noise is a false alarm if any one does. So a bag holds
the candidates of one story, or of a day's noise in one thread, and its log-odds are a soft maximum of theirs.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from burstwatch.fitting.candidates import Found
from burstwatch.fitting.sets import UNJUDGED, Story
from detection.arrays import Floats
from detection.kernel.search.candidates import Recipe, Trigger
from detection.kernel.search.triggers import TRIGGERS
from detection.odds import logistics
from detection.records import DAY

Question = Literal["topic", "emergency"]

# The weight of a story that need not be found.
_OPTIONAL = 0.4
# The weight of a false topic in a set that labels only emergencies. It may be a real, unlabelled story.
_DOUBTFUL = 0.25
# This much of a story's weight goes to telling it early, and the rest to telling it within these days.
_EARLY_SHARE, _LATEST = 0.4, 4 * DAY
_MOST_IN_A_BAG = 60
# A set's weight grows slower than its number of stories, so that no board drowns the others.
_LEAST_STORIES, _DAMPING = 5, 0.3
_SHARPNESS = 3.0


class Bags:
    """The bags of all sets. Their members are candidates of any trigger, listed bag by bag."""

    def __init__(self, sets: Sequence[Found], question: Question) -> None:
        members: list[NDArray[np.intp]] = []
        labels: list[tuple[bool, float]] = []
        triggers, features = [], [list[NDArray[np.float32]]() for _ in TRIGGERS]
        for found in sets:
            bags = _bags(found, question)
            members += [rows for rows, _, _ in bags]
            labels += [(is_story, weight) for _, is_story, weight in bags]
            rows = np.concatenate([np.zeros(0, np.intp), *(rows for rows, _, _ in bags)])
            starts = np.cumsum([0, *map(len, found.rows)])
            triggers.append(starts.searchsorted(rows, "right") - 1)
            for trigger, its in enumerate(features):
                its.append(found.features[trigger][rows[triggers[-1] == trigger] - starts[trigger]])
        self.is_story = np.array([is_story for is_story, _ in labels], bool)
        self.weights = np.array([weight for _, weight in labels])
        self.bag_of = np.repeat(np.arange(len(members)), list(map(len, members)))
        self._starts = np.flatnonzero(np.diff(self.bag_of, prepend=-1))
        # For each trigger, where its candidates stand among the members, and their features.
        self.places = [
            np.flatnonzero(np.concatenate(triggers) == trigger) for trigger in range(len(TRIGGERS))
        ]
        self.features = list(map(np.concatenate, features))

    def loss(self, odds: Floats) -> tuple[float, Floats, Floats]:
        """The bags' log loss, with its gradient and curvature by each member's log-odds."""
        best = np.maximum.reduceat(odds, self._starts)
        shares = np.exp(_SHARPNESS * (odds - best[self.bag_of]))
        totals = np.add.reduceat(shares, self._starts)
        shares /= totals[self.bag_of]
        of_bags = best + np.log(totals) / _SHARPNESS
        chances = logistics(of_bags)
        gradient, curvature = self.weights * (chances - self.is_story), self.weights * chances * (1 - chances)
        loss = self.weights @ (np.logaddexp(0, of_bags) - self.is_story * of_bags)
        return float(loss), gradient[self.bag_of] * shares, curvature[self.bag_of] * shares


def _worth(story: Story, question: Question) -> float:
    if question == "topic":
        return 1.0 if story.required else _OPTIONAL
    return 1.0 if story.is_major_emergency else _OPTIONAL * (story.type == "emergency")


def _eligible(
    trigger: Trigger, features: NDArray[np.float32], question: Question, only_trouble: bool
) -> NDArray[np.bool_]:
    recipe: Recipe | None = getattr(trigger, question)
    is_eligible = np.full(len(features), recipe is not None and (recipe.is_of_trouble or not only_trouble))
    for name, least in recipe.least.items() if recipe else ():
        is_eligible &= features[:, trigger.features.index(name)] > least
    return is_eligible


def _bags(found: Found, question: Question) -> list[tuple[NDArray[np.intp], bool, float]]:
    """Each bag's rows among the set's candidates, whether it is a story, and its weight."""
    rows = np.concatenate(found.rows)
    is_doubtful = question == "topic" and not found.labelled.has_calm_stories
    is_eligible = np.concatenate(
        [_eligible(*pair, question, is_doubtful) for pair in zip(TRIGGERS, found.features, strict=True)]
    )
    worths = [_worth(story, question) for story in found.labelled.truth.stories]
    weight = (1 + sum(worths) / _LEAST_STORIES) ** -_DAMPING
    bags, is_noise = [], is_eligible & (rows["story"] != UNJUDGED)
    for story in np.flatnonzero(worths).tolist():
        its = np.flatnonzero(is_eligible & (rows["story"] == story))
        is_noise[its] = False
        if len(its):
            its = its[np.argsort(rows["at"][its], kind="stable")]
            times = rows["at"][its]
            early = max(found.deadlines[story], times[:3][-1])
            for until, share in ((early, _EARLY_SHARE), (early + _LATEST, 1 - _EARLY_SHARE)):
                in_time = its[times <= until]
                bags.append(
                    (in_time[:: 1 + len(in_time) // _MOST_IN_A_BAG], True, weight * share * worths[story])
                )
    # A day's noise in one thread is one bag, since the policy would make only one false topic of it.
    noise = np.flatnonzero(is_noise)
    keys = (rows["at"][noise] // DAY).astype(np.int64) << 32 | rows["place"][noise]
    order = np.argsort(keys, kind="stable")
    parts = np.split(noise[order], np.flatnonzero(np.diff(keys[order])) + 1)
    return bags + [(part, False, weight * _DOUBTFUL**is_doubtful) for part in parts if len(part)]

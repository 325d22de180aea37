"""Finds a second incident among an emergency's posts. A crowd is found by alarm too, so it can hold two."""

import numpy as np
from numpy.typing import NDArray

from detection.arrays import Integers
from detection.kernel.search.likeness import UNIT
from detection.topics.tracked import Tracked
from detection.topics.tracker import Tracker
from detection.topics.vectors import similarity
from detection.tuning import Policy


def second_incident(tracker: Tracker, topic: Tracked, policy: Policy) -> Integers | None:
    """If its chosen posts fall into two close groups with nothing in common, the rows of the new group."""
    memory, rows = tracker.ledger.memory, tracker.membership.chosen(topic)
    if len(rows) < 2 * policy.second_incident_posts:
        return None
    vectors = memory.meanings.rows["vector"][rows] / UNIT
    likeness = vectors @ vectors.T
    # Around the newest post and the one least like it, and then around the two groups.
    is_near = likeness[-1] > likeness[likeness[-1].argmin()]
    if is_near.all() or not is_near.any():
        return None
    is_near = likeness[is_near].mean(0) > likeness[~is_near].mean(0)
    if not policy.second_incident_posts <= is_near.sum() <= len(rows) - policy.second_incident_posts:
        return None
    least_cohesion = likeness[is_near][:, ~is_near].mean() + policy.second_incident_gap
    for part in is_near, ~is_near:
        if _cohesion(likeness[part][:, part]) < least_cohesion:
            return None
        threads = memory.threads.rows["key"][memory.posts.rows["thread"][rows[part]]].tolist()
        if len(set(threads) - {0}) + threads.count(0) < policy.second_incident_posts:
            return None
        if memory.posts.rows["alarm"][rows[part]].mean() < policy.second_incident_alarm:
            return None
    near: Integers = rows[is_near]
    far: Integers = rows[~is_near]
    of_near, of_far = tracker.centre_of(near), tracker.centre_of(far)
    if similarity(of_near, of_far) > policy.second_incident_terms:
        return None
    return near if similarity(of_near, topic.signature) < similarity(of_far, topic.signature) else far


def _cohesion(likeness: NDArray[np.float64]) -> float:
    """The mean likeness of two different posts."""
    return float(likeness.sum() - likeness.trace()) / (len(likeness) * (len(likeness) - 1))

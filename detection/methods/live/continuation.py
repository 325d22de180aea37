"""Old or new: which open topic, if any, a candidate continues."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from detection.jit.tables import Numbers
from detection.methods.live.policy import Verdict
from detection.topics.series import is_dormant
from detection.topics.tracked import Tracked, Vector, similarity
from detection.topics.tracker import Tracker
from detection.tuning import Policy

# Gives 1 or more if the candidate continues the topic. The higher, the better the match.
Rule = Callable[[Tracked], float]


class Continuation:
    """Of one candidate. The likenesses take time, so each is worked out only if a rule asks."""

    def __init__(self, tracker: Tracker, posts: Numbers, policy: Policy) -> None:
        self._tracker, self._ledger, self._policy = tracker, tracker.ledger, policy
        self._membership = tracker.membership
        self._posts, self._now = posts, tracker.ledger.clock

    def topic(self, verdict: Verdict) -> Tracked | None:
        """The first rule that finds a topic decides."""
        for rule, among in self._rules(verdict):
            if found := _best(among, rule):
                return found
        return None

    def share_of(self, topic: Tracked) -> Numbers:
        """The posts that are nearer to this emergency than to any other hot one."""
        rivals = [
            other
            for other in self._tracker.register.open.values()
            if other is not topic and other.is_troubled and self._is_hot(other)
        ]
        if not rivals:
            return self._posts
        meanings = np.array([self._meaning_of(its) for its in (topic, *rivals)])
        nearest = (self._ledger.memory.meanings.rows["vector"][self._posts] @ meanings.T).argmax(1)
        return self._posts.compress(nearest == 0)

    @cached_property
    def centre(self) -> Vector:
        return self._tracker.centre_of(self._posts)

    @cached_property
    def meaning(self) -> NDArray[np.float64]:
        return self._membership.meaning_of(self._posts)

    def _rules(self, verdict: Verdict) -> Iterator[tuple[Rule, Iterable[Tracked]]]:
        """Each with the topics that it tries. Most candidates are placed without a look at all of them."""
        open_topics = self._tracker.register.open
        owners, threads = zip(*self._places, strict=True)
        numbers = sorted(self._membership.choosers(threads).union(owners) & open_topics.keys())
        sharing = list(filter(self._is_continuable, map(open_topics.__getitem__, numbers)))
        if verdict is Verdict.EMERGENCY:
            yield self._same_posts, _troubled(sharing)
            yield self._same_trouble, filter(self._is_continuable, _troubled(open_topics.values()))
        yield self._same_posts, sharing
        yield self._same_story, filter(self._is_continuable, open_topics.values())
        if verdict is Verdict.TOPIC:
            yield self._same_talk, filter(self._is_hot, _troubled(open_topics.values()))
        yield self._simmers, _troubled(open_topics.values())

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """The number of each post's topic, and the key of its thread."""
        memory = self._ledger.memory
        threads = memory.threads.rows["key"][memory.posts.rows["thread"][self._posts]]
        return list(zip(self._membership.owners(self._posts), threads.tolist(), strict=True))

    def _meaning_of(self, topic: Tracked) -> NDArray[np.float64]:
        return self._membership.meaning_of(self._membership.chosen(topic))

    def _is_hot(self, topic: Tracked) -> bool:
        return self._now - topic.grew_at < self._policy.hot

    def _is_continuable(self, topic: Tracked) -> bool:
        policy = self._policy
        return self._now - topic.grew_at < (policy.trouble_rest if topic.is_troubled else policy.subject_rest)

    def _same_posts(self, topic: Tracked) -> float:
        chosen = self._membership.chosen_keys(topic)
        held = sum(owner == topic.number or thread in chosen.threads for owner, thread in self._places)
        return held / len(self._places) / self._policy.shared_posts

    def _same_trouble(self, topic: Tracked) -> float:
        policy = self._policy
        is_hot = self._is_hot(topic)
        if is_hot and len(self._membership.chosen_keys(topic).posts) >= policy.large_emergency:
            return 1.0
        least = policy.same_hot_trouble if is_hot else policy.same_trouble
        return float(self.meaning @ self._meaning_of(topic)) / least

    def _same_talk(self, topic: Tracked) -> float:
        """Most of what witnesses write sounds calm: where they were, and what they saw."""
        return float(self.meaning @ self._meaning_of(topic)) / self._policy.same_hot_trouble

    def _simmers(self, topic: Tracked) -> float:
        """Trouble that goes on and on surprises no trigger, and so does not grow, but it is not over."""
        is_active = bool(topic.values) and not is_dormant(topic)
        return is_active * similarity(self.centre, topic.signature) / self._policy.same_simmering

    def _same_story(self, topic: Tracked) -> float:
        return similarity(self.centre, topic.signature) / self._policy.same_story


def _troubled(topics: Iterable[Tracked]) -> Iterator[Tracked]:
    return (topic for topic in topics if topic.is_troubled)


def _best(topics: Iterable[Tracked], rule: Rule) -> Tracked | None:
    match, topic = max(
        ((rule(topic), topic) for topic in topics), key=lambda pair: pair[0], default=(0, None)
    )
    return topic if match >= 1 else None

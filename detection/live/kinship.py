"""Old or new: which open topic, if any, a candidate continues."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from detection.live.policy import Verdict
from detection.topics.tracked import Tracked, Vector, similarity
from detection.topics.tracker import Tracker, is_active
from detection.topics.vectors import Numbers
from detection.tuning import Policy

# Gives 1 or more if the candidate continues the topic. The higher, the better the match.
Rule = Callable[[Tracked], float]


class Kinship:
    """Of one candidate. The likenesses take time, so each is worked out only if a rule asks."""

    def __init__(self, tracker: Tracker, posts: Numbers, policy: Policy) -> None:
        self._tracker, self._ledger, self._policy = tracker, tracker.ledger, policy
        self._posts, self._now = posts, tracker.ledger.clock

    def topic(self, verdict: Verdict) -> Tracked | None:
        """The first rule that finds a topic decides."""
        topics = list(filter(self._is_continuable, self._tracker.register.open.values()))
        emergencies = [topic for topic in topics if topic.is_troubled]
        rules: list[tuple[Rule, list[Tracked]]] = [(self._same_posts, topics), (self._same_story, topics)]
        if verdict is Verdict.EMERGENCY:
            rules = [(self._same_posts, emergencies), (self._same_trouble, emergencies), *rules]
        rules.append(
            (self._simmers, [topic for topic in self._tracker.register.open.values() if topic.is_troubled])
        )
        for rule, among in rules:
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
        meanings = np.array([self._meaning_of(self._tracker.members(its)) for its in (topic, *rivals)])
        nearest = (self._ledger.memory.meanings.rows["vector"][self._posts] @ meanings.T).argmax(1)
        return self._posts.compress(nearest == 0)

    @cached_property
    def centre(self) -> Vector:
        return self._tracker.centre_of(self._posts)

    @cached_property
    def _meaning(self) -> NDArray[np.float64]:
        return self._meaning_of(self._posts)

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """The keys of each post and of its thread."""
        memory = self._ledger.memory
        threads = memory.threads.rows["key"][memory.posts.rows["thread"][self._posts]]
        return list(zip(memory.posts.rows["key"][self._posts].tolist(), threads.tolist(), strict=True))

    def _meaning_of(self, posts: Numbers) -> NDArray[np.float64]:
        total: NDArray[np.float64] = self._ledger.memory.meanings.rows["vector"][posts].sum(0, dtype=float)
        return total / max(float(np.linalg.norm(total)), 1.0)

    def _is_hot(self, topic: Tracked) -> bool:
        return self._now - topic.grew_at < self._policy.hot

    def _is_continuable(self, topic: Tracked) -> bool:
        policy = self._policy
        return self._now - topic.grew_at < (policy.trouble_rest if topic.is_troubled else policy.subject_rest)

    def _same_posts(self, topic: Tracked) -> float:
        held = sum(thread in topic.threads or post in topic.members for post, thread in self._places)
        return held / len(self._places) / self._policy.shared_posts

    def _same_trouble(self, topic: Tracked) -> float:
        policy = self._policy
        is_hot = self._is_hot(topic)
        if is_hot and topic.size >= policy.large_emergency:
            return 1.0
        least = policy.same_hot_trouble if is_hot else policy.same_trouble
        return float(self._meaning @ self._meaning_of(self._tracker.members(topic))) / least

    def _simmers(self, topic: Tracked) -> float:
        """Trouble that goes on and on surprises no trigger, and so does not grow, but it is not over."""
        return is_active(topic) * similarity(self.centre, topic.signature) / self._policy.same_simmering

    def _same_story(self, topic: Tracked) -> float:
        return similarity(self.centre, topic.signature) / self._policy.same_story


def _best(topics: Iterable[Tracked], rule: Rule) -> Tracked | None:
    match, topic = max(
        ((rule(topic), topic) for topic in topics), key=lambda pair: pair[0], default=(0, None)
    )
    return topic if match >= 1 else None

"""Old or new: which open topic, if any, a candidate continues."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from detection.live.candidate import Candidate
from detection.live.policy import Verdict
from detection.topics.tracked import Tracked, Vector, similarity
from detection.topics.tracker import Tracker, is_active
from detection.topics.vectors import Numbers, centre_of, unpacked
from detection.tuning import Policy

# Gives 1 or more if the candidate continues the topic. The higher, the better the match.
Rule = Callable[[Tracked], float]


class Kinship:
    """Of one candidate. The likenesses take time, so each is worked out only if a rule asks."""

    def __init__(self, tracker: Tracker, candidate: Candidate, policy: Policy) -> None:
        self._tracker, self._ledger, self._policy = tracker, tracker.ledger, policy
        self._candidate, self._posts = candidate, candidate.posts
        self._now = tracker.ledger.clock

    def topic(self, verdict: Verdict) -> Tracked | None:
        """The first rule that finds a topic decides."""
        known = [topic for topic in self._tracker.register.open.values() if not self._is_another(topic)]
        topics = list(filter(self._is_continuable, known))
        emergencies = [topic for topic in topics if topic.is_troubled]
        rules: list[tuple[Rule, list[Tracked]]] = [(self._same_posts, topics), (self._same_story, topics)]
        if verdict is not Verdict.TOPIC:
            rules = [(self._same_posts, emergencies), (self._same_trouble, emergencies), *rules]
        # Trouble that goes on and on surprises no trigger, and so does not grow, but it is not over.
        simmering = [topic for topic in known if topic.is_troubled and is_active(topic)]
        for rule, among in (*rules, (self._same_words, simmering)):
            if found := _best(among, rule):
                return found
        return None

    @cached_property
    def centre(self) -> Vector:
        return unpacked(centre_of(self._ledger.memory, self._ledger.scratch, self._posts))

    @cached_property
    def _meaning(self) -> NDArray[np.float64]:
        return self._meaning_of(self._posts)

    @cached_property
    def _places(self) -> list[tuple[int, int]]:
        """The serial of each post, and the key of its thread."""
        memory = self._ledger.memory
        threads = memory.threads.rows["key"][memory.posts.rows["thread"][self._posts]]
        return list(zip((self._posts + self._ledger.first_serial).tolist(), threads.tolist(), strict=True))

    def _meaning_of(self, posts: Numbers) -> NDArray[np.float64]:
        total: NDArray[np.float64] = self._ledger.memory.meanings.rows["vector"][posts].sum(0, dtype=float)
        return total / max(float(np.linalg.norm(total)), 1.0)

    def _is_another(self, topic: Tracked) -> bool:
        """Many people who say one thing, in none of an emergency's words, have a trouble of their own."""
        candidate, policy = self._candidate, self._policy
        return (
            topic.is_troubled
            and len(self._posts) >= policy.second_incident_posts
            and candidate.feature("apart") == 1
            and candidate.feature("cohesion") >= policy.second_incident_cohesion
            and not similarity(self.centre, topic.signature)
        )

    def _is_continuable(self, topic: Tracked) -> bool:
        policy = self._policy
        return self._now - topic.grew_at < (policy.trouble_rest if topic.is_troubled else policy.subject_rest)

    def _same_posts(self, topic: Tracked) -> float:
        held = sum(thread in topic.threads or serial in topic.members for serial, thread in self._places)
        return held / len(self._places) / self._policy.shared_posts

    def _same_trouble(self, topic: Tracked) -> float:
        policy = self._policy
        is_hot = self._now - topic.grew_at < policy.hot
        if is_hot and topic.size >= policy.large_emergency:
            return 1.0
        least = policy.same_hot_trouble if is_hot else policy.same_trouble
        return float(self._meaning @ self._meaning_of(self._tracker.members(topic))) / least

    def _same_words(self, topic: Tracked) -> float:
        return similarity(self.centre, topic.signature) / self._policy.same_story

    def _same_story(self, topic: Tracked) -> float:
        policy = self._policy
        least = policy.same_story if self._now - topic.opened_at < policy.young else policy.same_saga
        return similarity(self.centre, topic.signature) / least


def _best(topics: Iterable[Tracked], rule: Rule) -> Tracked | None:
    match, topic = max(
        ((rule(topic), topic) for topic in topics), key=lambda pair: pair[0], default=(0, None)
    )
    return topic if match >= 1 else None

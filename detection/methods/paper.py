"""Chen's topics: as each day closes, the span's bursty terms are grouped anew, and each group is a topic.

The paper looks at one span, once. Here a group continues the open topic with which it shares most terms.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from detection.arrays import Integers
from detection.jit.tables import used
from detection.kernel.judge import PASS_NONE
from detection.kernel.memory import ERASED, IS_TERM, OPENS
from detection.methods.candidate import Candidate
from detection.paper.bursty import Bursty, bursty_features
from detection.paper.grouping import Places, group
from detection.topics.evidence import MAX_EVIDENCE
from detection.topics.tracked import Tracked
from detection.topics.tracker import MAX_OPEN_TOPICS, Tracker
from detection.topics.vectors import CENTRE_TERMS, Vector


class Group(NamedTuple):
    terms: Vector
    # Rows of the log, once for each of the terms that the post holds.
    uses: Integers
    # The start of the first day of its best term's best segment.
    since: float


class PaperMethod:
    judge = PASS_NONE

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._ledger = tracker.ledger

    def consider(self, candidate: Candidate) -> None:
        """Never called: no trigger runs under this method."""

    def close_day(self) -> None:
        ledger, tracker = self._ledger, self._tracker
        yesterday = ledger.calendar.start(ledger.today - 1)
        # A term stays bursty while its segment is in the span, which can outlast its topic.
        active = [
            (found, fresh) for found in self.groups() if len(fresh := self._best_posts(found, yesterday))
        ]
        topics_of = defaultdict(list)
        for number, known in tracker.registry.open.items():
            for key in known.centre:
                topics_of[key].append(number)
        new, continued = [], set()
        for found, fresh in active[:MAX_OPEN_TOPICS]:
            topic = self._predecessor(found.terms, topics_of)
            if not topic:
                new.append(found)
            elif topic.number not in continued:
                continued.add(topic.number)
                topic.centre = found.terms
                tracker.membership.note_change(topic)
                tracker.add_chosen(topic, fresh)
                self._update_cue(topic)
        for topic in tracker.registry.open.values():
            tracker.membership.gather(topic, yesterday)
        # Last, because on a full board each new topic closes the one that has been idle longest.
        for found in new:
            posts = self._best_posts(found, since := min(found.since, yesterday))
            topic = tracker.begin(posts, found.terms)
            tracker.membership.gather(topic, since)
            topic.trigger, topic.why = "paper", "Its terms burst on the same days and in the same posts."
            self._update_cue(topic)
            tracker.report(topic, posts)

    def groups(self) -> list[Group]:
        """Figure 1 on the closed days of the span, the best group first."""
        ledger, memory, paper = self._ledger, self._ledger.memory, self._ledger.settings.paper
        terms = bursty_features(memory, IS_TERM, paper)
        if not len(terms.features):
            return []
        first_post = np.searchsorted(
            used(memory.posts)["at"], ledger.calendar.start(ledger.today - paper.span_days)
        )
        tokens = used(memory.tokens)
        tokens = tokens[np.count_nonzero(tokens["post"] < first_post) :]
        posts = terms.places(memory, tokens["feature"], tokens["post"])
        ranks_of = defaultdict(list)
        for rank, seed in enumerate(group(terms.devs, posts, paper.max_cost).tolist()):
            ranks_of[seed].append(rank)
        return [self._group(terms, posts, ranks[:CENTRE_TERMS]) for ranks in ranks_of.values()]

    def _group(self, terms: Bursty, posts: Places, ranks: list[int]) -> Group:
        ledger = self._ledger
        keys = ledger.memory.features.rows["key"][terms.features[ranks]]
        # Scores can be negative under a user's thresholds, and weights cannot.
        weights = np.exp(terms.scores[ranks] - terms.scores[ranks[0]])
        first_day = ledger.today - terms.sums.shape[1] + int(terms.sums[ranks[0]].argmax())
        return Group(
            dict(zip(keys.tolist(), (weights / np.linalg.norm(weights)).tolist(), strict=True)),
            np.concatenate([posts.rows[posts.starts[rank] : posts.starts[rank + 1]] for rank in ranks]),
            ledger.calendar.start(first_day),
        )

    def _best_posts(self, found: Group, since: float) -> Integers:
        """The posts that hold most of the group's terms. Of equals, openings come first, then the earlier."""
        posts = self._ledger.memory.posts.rows
        rows, held = np.unique(found.uses[posts["at"][found.uses] >= since], return_counts=True)
        flags = posts["flags"][rows]
        best = np.argsort(-(2 * held + (flags & OPENS > 0)), kind="stable")
        return np.sort(rows[best[flags[best] & ERASED == 0][:MAX_EVIDENCE]])

    def _predecessor(self, terms: Vector, topics_of: dict[int, list[int]]) -> Tracked | None:
        """The two must share at least half of the terms of the smaller."""
        for number, shared in Counter(number for key in terms for number in topics_of[key]).most_common():
            topic = self._tracker.registry.open[number]
            if 2 * shared >= min(len(terms), len(topic.centre)):
                return topic
        return None

    def _update_cue(self, topic: Tracked) -> None:
        """The paper has no cue. Here it is how alarming the latest of its best posts are, on the whole."""
        alarm = self._ledger.memory.posts.rows["alarm"][
            self._tracker.membership.chosen(topic)[-MAX_EVIDENCE:]
        ]
        topic.cue = max(topic.cue, float(alarm.sum()) / max(len(alarm), 1))

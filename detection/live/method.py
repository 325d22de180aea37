"""Judges what the triggers find: is it a new topic or an old one, and is there news to tell?"""

from collections.abc import Callable, Iterable

import numpy as np

from detection.live.pins import pin
from detection.live.rituals import REMEMBERED, forerunners
from detection.live.tuning import tuning
from detection.loop import CROWD, STORY
from detection.memory import TOLD
from detection.records import DAY, HOUR
from detection.tables import used
from detection.topics.tone import probability, topic_cue
from detection.topics.tracked import Birth, Tracked, Vector, similarity
from detection.topics.tracker import Tracker
from detection.topics.vectors import Numbers, centre_of, packed, unpacked

# A topic is growing until it has gained no member for this long. Its series is followed for longer.
_GROWING = 2 * DAY
# Less than a week, so that each round of a weekly ritual is seen as one.
_RESTING = 5 * DAY
# The similarity at which a finding continues a topic: any topic, a young one, a young emergency, and
# one that has grown in the last hours.
_SAME_SAGA, _SAME_STORY, _SAME_TROUBLE, _SAME_HOT_TROUBLE = 0.4, 0.15, 0.07, 0.03
_YOUNG, _YOUNG_TROUBLE, _HOT = 2 * DAY, DAY, 3 * HOUR
# For this long, a new crowd in the same thread is the same incident.
_CROWD_LASTS = 12 * HOUR
# For this long after an alert, a second incident must show itself in so many threads or tied posts.
_AFTERMATH = HOUR
_SECOND_INCIDENT = 4
_MAX_OTHER_WORDS = 90
# A topic reports again when it has grown by this factor or, if it is still active, after this time.
_GROWTH = 1.25
_PAUSE, _TROUBLED_PAUSE = 6 * HOUR, HOUR / 4
_MAX_BIRTHS = 1000


class LiveMethod:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._ledger = tracker.ledger
        self._tuning = tuning(float(tracker.ledger.settings.sensitivity))

    def judge(self, found: int) -> None:
        scratch = self._ledger.scratch
        post, number, tied, story_cue, crowd_cue = scratch.finding[0].item()
        story, crowd = used(scratch.story)["row"].copy(), used(scratch.crowd)["row"].copy()
        if found & STORY:
            self._judge_story(story, self._tracker.register.open.get(number), story_cue)
        # A post that has just joined an emergency must not drag a second incident in with it.
        if found & CROWD and not self._ledger.memory.posts.rows["flags"][post] & TOLD:
            self._judge_crowd(crowd, tied, crowd_cue)

    def close_day(self) -> None:
        ledger, register = self._ledger, self._tracker.register
        oldest = ledger.clock - min(REMEMBERED, ledger.settings.retention_days * DAY)
        register.births = [birth for birth in register.births[-_MAX_BIRTHS:] if birth.at > oldest]
        for birth in register.births:
            if birth.number in register.open:
                birth.grew_at = register.open[birth.number].grew_at
        for topic in register.open.values():
            if topic.is_troubled and _GROWING <= ledger.clock - topic.grew_at < _GROWING + 2 * DAY:
                threads = used(ledger.memory.threads)
                threads["is_told"][threads["topic"] == topic.number] = False
        if ledger.memory.pins.size[0]:
            self._pin()

    def _judge_story(self, threads: Numbers, topic: Tracked | None, cue: float) -> None:
        if topic is None:
            centre = self._centre(threads)
            topic = (cue >= 0 and self._same_trouble(centre)) or self._same_story(centre)
            if topic is None and cue >= 0 and len(threads) < _SECOND_INCIDENT and self._holds_back(centre):
                return
            topic = topic or self._begin(threads, centre)
        self._grow(topic, threads, cue)

    def _judge_crowd(self, posts: Numbers, tied: int, cue: float) -> None:
        now, centre = self._ledger.clock, self._centre(posts)
        topic = self._in_same_place(posts) or self._same_trouble(centre) or self._same_story(centre)
        if topic is None and tied < _SECOND_INCIDENT and self._holds_back(centre):
            return
        self._grow(topic or self._begin(posts, centre), posts, cue).crowded_at = now

    def _holds_back(self, centre: Vector) -> bool:
        """Just after an alert, a little more trouble is most likely the same incident in other words."""
        for topic in self._growing():
            if self._ledger.clock - topic.alerted_at < _AFTERMATH:
                topic.other_words = dict(list((centre | topic.other_words).items())[:_MAX_OTHER_WORDS])
                return True
        return False

    def _centre(self, posts: Numbers) -> Vector:
        return unpacked(centre_of(self._ledger.memory, self._ledger.scratch, posts))

    def _growing(self) -> list[Tracked]:
        since = self._ledger.clock - _GROWING
        return [topic for topic in self._tracker.register.open.values() if topic.grew_at > since]

    def _continuable(self) -> list[Tracked]:
        """Trouble that has rested and comes back is a new incident. A mere subject may rest for longer."""
        now, topics = self._ledger.clock, self._tracker.register.open.values()
        return [
            topic for topic in topics if now - topic.grew_at < (_GROWING if topic.is_troubled else _RESTING)
        ]

    def _same_story(self, centre: Vector) -> Tracked | None:
        """An older topic must match closely, so that a new turn of a saga gets a topic of its own."""
        young = self._ledger.clock - _YOUNG

        def match(topic: Tracked) -> float:
            least = _SAME_STORY if topic.opened_at > young else _SAME_SAGA
            return similarity(centre, topic.signature) / least

        return _best(self._continuable(), match)

    def _same_trouble(self, centre: Vector) -> Tracked | None:
        """Little likeness is asked, because a second alert for one incident is the worse mistake."""
        hot, young = self._ledger.clock - _HOT, self._ledger.clock - _YOUNG_TROUBLE

        def match(topic: Tracked) -> float:
            if topic.opened_at < young:
                return similarity(centre, topic.centre) / _SAME_SAGA
            least = _SAME_HOT_TROUBLE if topic.grew_at > hot else _SAME_TROUBLE
            # What was held back, and never showed itself to be another incident, was this one.
            is_settled = self._ledger.clock - topic.alerted_at >= _AFTERMATH
            words = topic.other_words | topic.centre if is_settled else topic.centre
            return similarity(centre, words) / least

        return _best([topic for topic in self._growing() if topic.is_troubled], match)

    def _in_same_place(self, posts: Numbers) -> Tracked | None:
        """The topic that lately had a crowd in one of these posts' threads, or else has such a thread."""
        memory, tracker = self._ledger.memory, self._tracker
        thread_of = memory.posts.rows["thread"]
        threads = memory.threads.rows[thread_of[posts]]
        # Comments without a thread are all one place, which says much less.
        lasts = _CROWD_LASTS if threads["key"].all() else _HOT
        for topic in self._growing():
            is_fresh = self._ledger.clock - topic.crowded_at < lasts
            if is_fresh and np.isin(thread_of[tracker.members(topic)], thread_of[posts]).any():
                return topic
        return next((topic for topic in self._continuable() if topic.number in threads["topic"]), None)

    def _begin(self, posts: Numbers, centre: Vector) -> Tracked:
        births, now = self._tracker.register.births, self._ledger.clock
        topic = self._tracker.begin(posts, centre)
        topic.forerunners = forerunners(centre, now, births)
        births.append(Birth(topic.number, now, now, centre))
        self._pin()
        return topic

    def _grow(self, topic: Tracked, posts: Numbers, cue: float) -> Tracked:
        """Returns the topic that has the posts in the end."""
        ledger, tracker = self._ledger, self._tracker
        size, was_troubled = topic.size, topic.is_troubled
        tracker.enrol(topic, posts)
        members = tracker.members(topic)
        if not was_troubled and topic.version:
            of_all = topic_cue(ledger.memory, ledger.scratch, members, topic.size)
            cue = max(cue, of_all + self._tuning.cue_shift)
        # Once may be chance, but what has come twice on schedule is a ritual, whatever its words.
        turns_troubled = cue >= 0 and not was_troubled and topic.forerunners < 2
        is_due = turns_troubled or self._is_due(topic)
        if is_due or topic.size > size:
            topic.centre = self._centre(members)
        if turns_troubled and (emergency := self._same_trouble(topic.centre)):
            tracker.close(topic)
            self._pin()
            return self._grow(emergency, members, cue)
        if turns_troubled:
            topic.alerted_at = ledger.clock
        if topic.forerunners < 2:
            topic.cue = max(topic.cue, probability(cue))
        if topic.is_troubled and (turns_troubled or topic.size > size):
            self._mark_told(topic, members)
        if is_due:
            tracker.describe(topic)
            tracker.report(topic)
        return topic

    def _is_due(self, topic: Tracked) -> bool:
        if topic.forerunners and not topic.is_troubled:
            return False
        pause = _TROUBLED_PAUSE if topic.is_troubled else _PAUSE
        return topic.size >= _GROWTH * topic.reported_size or self._ledger.clock - topic.reported_at >= pause

    def _mark_told(self, topic: Tracked, members: Numbers) -> None:
        """Keeps these posts out of later crowds, which leaves room to see a second incident."""
        posts, threads = self._ledger.memory.posts.rows, self._ledger.memory.threads.rows
        posts["flags"][members] |= TOLD
        rows = posts["thread"][members]
        threads["is_told"][rows[threads["topic"][rows] == topic.number]] = True

    def _pin(self) -> None:
        """Lets single threads join the young topics."""
        ledger = self._ledger
        young = [topic for topic in self._growing() if ledger.clock - topic.opened_at < _YOUNG]
        ledger.memory.pins.size[0] = 0
        ledger.make_room({"pins": sum(len(topic.signature) for topic in young)})
        for topic in young:
            pin(ledger.memory, topic.number, packed(topic.signature))


def _best(topics: Iterable[Tracked], match: Callable[[Tracked], float]) -> Tracked | None:
    """The topic that matches best, if its match is at least 1."""
    best = max(topics, key=match, default=None)
    return best if best and match(best) >= 1 else None

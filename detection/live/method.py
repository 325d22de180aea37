"""Acts on what the triggers find: opens a topic or grows one, and reports when there is news to tell."""

import numpy as np

from detection.live.kinship import AFTERMATH, GROWING, HOT, YOUNG, continuable, same_story, same_trouble
from detection.live.pins import pin
from detection.live.rituals import REMEMBERED, forerunners
from detection.live.tuning import tuning
from detection.loop import CROWD, STORY
from detection.memory import OPENS, TOLD
from detection.records import DAY, HOUR
from detection.tables import used
from detection.topics.tone import probability, topic_cue
from detection.topics.tracked import Birth, Tracked, Vector
from detection.topics.tracker import Tracker
from detection.topics.vectors import Numbers, centre_of, packed, unpacked

# For this long after a crowd, one in its thread is the same incident, and one elsewhere needs this cue.
_CROWD_LASTS, _SECOND_CUE = 18 * HOUR, 3.0
# A story with at least this cue may be part of an emergency, though it could not start one.
_UNEASY = -1.5
# Just after an alert, a second incident must show itself in so many threads or tied posts.
_SECOND_INCIDENT = 4
_MAX_OTHER_WORDS = 90
# A flare is several threads, opened within this time, whose cue is at least this clear.
_FLARE_SPAN, _FLARE_CUE = 2 * HOUR, 1.0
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
            if topic.is_troubled and GROWING <= ledger.clock - topic.grew_at < GROWING + 2 * DAY:
                threads = used(ledger.memory.threads)
                threads["is_told"][threads["topic"] == topic.number] = False
        if ledger.memory.pins.size[0]:
            self._pin()

    def _judge_story(self, threads: Numbers, topic: Tracked | None, cue: float) -> None:
        if topic is None:
            now, centre, topics = self._ledger.clock, self._centre(threads), self._continuable(threads, cue)
            topic = (cue >= _UNEASY and same_trouble(centre, topics, now)) or same_story(centre, topics, now)
            if topic is None and cue >= _UNEASY and self._holds_back(centre, len(threads)):
                return
            topic = topic or self._begin(threads, centre)
        self._grow(topic, threads, cue)

    def _judge_crowd(self, posts: Numbers, tied: int, cue: float) -> None:
        now, centre, topics = self._ledger.clock, self._centre(posts), self._continuable(posts, cue)
        topic = self._in_same_place(posts, topics) or same_trouble(centre, topics, now)
        topic = topic or same_story(centre, topics, now)
        is_straggling = cue < _SECOND_CUE and any(
            AFTERMATH <= now - other.crowded_at < _CROWD_LASTS for other in topics
        )
        if topic is None and (self._holds_back(centre, tied) or is_straggling):
            return
        self._grow(topic or self._begin(posts, centre), posts, cue).crowded_at = now

    def _holds_back(self, centre: Vector, size: int) -> bool:
        """Just after an alert, a little more trouble is most likely the same incident in other words."""
        for topic in self._growing():
            if size < _SECOND_INCIDENT and self._ledger.clock - topic.alerted_at < AFTERMATH:
                topic.other_words = dict(list((centre | topic.other_words).items())[:_MAX_OTHER_WORDS])
                return True
        return False

    def _centre(self, posts: Numbers) -> Vector:
        return unpacked(centre_of(self._ledger.memory, self._ledger.scratch, posts))

    def _growing(self) -> list[Tracked]:
        since = self._ledger.clock - GROWING
        return [topic for topic in self._tracker.register.open.values() if topic.grew_at > since]

    def _continuable(self, posts: Numbers, cue: float) -> list[Tracked]:
        now, rows = self._ledger.clock, self._ledger.memory.posts.rows[posts]
        is_sudden = len(posts) > 1 and (rows["flags"] & OPENS).all() and now - rows["at"].min() <= _FLARE_SPAN
        return continuable(self._tracker.register.open.values(), now, is_sudden and cue >= _FLARE_CUE)

    def _in_same_place(self, posts: Numbers, topics: list[Tracked]) -> Tracked | None:
        """The topic that lately had a crowd in one of these posts' threads, or else has such a thread."""
        memory, tracker = self._ledger.memory, self._tracker
        thread_of = memory.posts.rows["thread"]
        threads = memory.threads.rows[thread_of[posts]]
        # Comments without a thread are all one place, which says much less.
        lasts = _CROWD_LASTS if threads["key"].all() else HOT
        for topic in self._growing():
            is_fresh = self._ledger.clock - topic.crowded_at < lasts
            if is_fresh and np.isin(thread_of[tracker.members(topic)], thread_of[posts]).any():
                return topic
        return next((topic for topic in topics if topic.number in threads["topic"]), None)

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
        if turns_troubled:
            if emergency := same_trouble(topic.centre, self._continuable(posts, cue), ledger.clock):
                tracker.close(topic)
                self._pin()
                return self._grow(emergency, members, cue)
            if topic.version and self._holds_back(topic.centre, topic.size):
                return topic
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
        young = [topic for topic in self._growing() if ledger.clock - topic.opened_at < YOUNG]
        ledger.memory.pins.size[0] = 0
        ledger.make_room({"pins": sum(len(topic.signature) for topic in young)})
        for topic in young:
            pin(ledger.memory, topic.number, packed(topic.signature))

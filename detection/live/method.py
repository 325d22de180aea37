"""Judges what the triggers find: is it a new topic or an old one, and is there news to tell?"""

import numpy as np

from detection.live.pins import pin
from detection.live.tuning import tuning
from detection.loop import CROWD, STORY
from detection.memory import PIN, TOLD
from detection.messages import TROUBLE_CUE
from detection.records import DAY, HOUR
from detection.tables import Table, used
from detection.topics.tone import cue, tone_of
from detection.topics.tracked import Tracked, Vector, similarity
from detection.topics.tracker import Tracker
from detection.topics.vectors import Numbers, centre_of, packed, unpacked

GROWING = 2 * DAY


class LiveMethod:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._ledger = tracker.ledger
        self._tuning = tuning(float(tracker.ledger.settings.sensitivity))

    def judge(self, found: int) -> None:
        if found & STORY:
            self._judge_thread()

    def close_day(self) -> None:
        self._pin()

    def _judge_thread(self) -> None:
        ledger, tracker = self._ledger, self._tracker
        finding = ledger.scratch.finding[0]
        thread = ledger.memory.threads.rows[ledger.memory.posts.rows["thread"][finding["post"]]]
        own = np.array([thread["opening"]], np.int64)
        if topic := tracker.register.open.get(int(finding["topic"])):
            return self._grow(topic, own)
        if finding["story_score"] >= self._tuning.story_bar:
            group = used(ledger.scratch.story)["row"].copy()
        else:
            group = own
            tone = tone_of(ledger.memory, ledger.scratch, own, centre_of(ledger.memory, ledger.scratch, own))
            r = thread["repliers"]
            if not (
                r >= 16
                and tone.grave_weight > 0.1
                and tone.grave_phrases >= 2
                or r >= 4
                and tone.grave_phrases >= 4
                and tone.grave_voices >= 0.3
                and tone.grave_weight > 0.05
            ):
                return None
        centre = self._centre(group)
        topic = self._closest(centre) or tracker.begin(group, centre)
        self._grow(topic, group)
        self._pin()

    def _centre(self, posts: Numbers) -> Vector:
        return unpacked(centre_of(self._ledger.memory, self._ledger.scratch, posts))

    def _growing(self) -> list[Tracked]:
        since = self._ledger.clock - GROWING
        return [topic for topic in self._tracker.register.open.values() if topic.grew_at > since]

    def _closest(self, centre: Vector) -> Tracked | None:
        best = max(self._growing(), key=lambda topic: similarity(centre, topic.signature), default=None)
        return best if best and similarity(centre, best.signature) >= self._tuning.same_story else None

    def _grow(self, topic: Tracked, posts: Numbers) -> None:
        ledger, tracker = self._ledger, self._tracker
        tracker.enrol(topic, posts)
        grew = topic.size > topic.reported_size
        if topic.is_troubled and not grew:
            return
        members = tracker.members(topic)
        centre = centre_of(ledger.memory, ledger.scratch, members)
        topic.centre = unpacked(centre)
        was_troubled = topic.is_troubled
        now = cue(tone_of(ledger.memory, ledger.scratch, members, centre))
        if now >= TROUBLE_CUE and not was_troubled:
            for other in self._growing():
                if other.is_troubled and similarity(topic.centre, other.centre) >= (
                    0.03 if ledger.clock - other.grew_at < 3 * HOUR else 0.07
                ):
                    tracker.close(topic)
                    self._pin()
                    return self._grow(other, members)
        topic.cue = max(topic.cue, now)
        if topic.is_troubled != was_troubled or topic.size >= 1.25 * topic.reported_size + 0.5:
            tracker.describe(topic)
            tracker.report(topic)

    def _pin(self) -> None:
        ledger, growing = self._ledger, self._growing()
        ledger.memory.pins.size[0] = 0
        ledger.make_room({"pins": sum(len(topic.signature) for topic in growing)})
        for topic in growing:
            pin(ledger.memory, topic.number, packed(topic.signature))

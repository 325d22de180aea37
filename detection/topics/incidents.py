"""Leads a board's incidents through their `life`, by what people decide and by what their topics' posts say.

An incident is reviewed when its all-clear would be due, and a while after its topic has sent a message. It
takes one step at most until the tracker has told that step.
"""

from math import inf

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detection.incidents.all_clear import BoardTime, Heard, Times, all_clear, peaks_of
from detection.incidents.course import Course
from detection.incidents.grouping import OPENING_TERMS
from detection.incidents.life import Finding, after, opened
from detection.jit.keys import name_key
from detection.kernel.ledger import Ledger
from detection.kernel.memory import ERASED
from detection.messages import Incident, utc
from detection.records import DAY, Decision
from detection.text.reader import FIX
from detection.topics.dismissals import MAX_DISMISSALS, dismissal_of
from detection.topics.membership import Membership
from detection.topics.tracked import Register, Tracked
from detection.tuning import TUNING

# Every log holds this much, whenever it was last swept.
_HEARD_WITHIN = 3 * DAY
# New posts may wait for a review for this share of the incident's age, so a long one costs little.
_REVIEW_SHARE = 0.1


class IncidentTracker:
    def __init__(self, ledger: Ledger, register: Register, membership: Membership) -> None:
        self._ledger, self._register, self._membership = ledger, register, membership
        self._life = TUNING.life
        # The paper's topics gain posts only as a day closes, and are reviewed then.
        self._is_timed = ledger.settings.method == "live"
        # The earliest of its incidents' times.
        self.review_at = inf
        self._schedule()

    def open(self, topic: Tracked, at: float) -> None:
        incident = opened(utc(at), topic.terms[:OPENING_TERMS], [post.post_id for post in topic.evidence])
        topic.course = course = Course(incident=incident, changed_at=at, counted_from=at - DAY)
        course.known_voices = int(np.sum(self._heard(topic, course).reports <= at))
        self.review(topic)

    def tell(self, topic: Tracked, is_last: bool) -> Incident | None:
        """For the topic's next message."""
        if topic.course and (is_last or not self._is_timed):
            self.review(topic, is_last)
        elif topic.course and topic.course.incident.state != "resolved":
            topic.course.review_at = min(topic.course.review_at, self._soon(topic.course))
            self.review_at = min(self.review_at, topic.course.review_at)
        elif topic.is_troubled and not topic.course and not is_last:
            self.open(topic, self._ledger.clock)
        if not topic.course:
            return None
        topic.course.told_step = topic.course.incident.steps[-1].number
        return topic.course.incident

    def due(self) -> list[Tracked]:
        """Those to review now."""
        topics = self._register.open.values()
        return [topic for topic in topics if topic.course and topic.course.review_at <= self._ledger.clock]

    def review(self, topic: Tracked, is_last: bool = False) -> bool:
        """Says whether it has a step to tell."""
        course, now = topic.course, self._ledger.clock
        assert course
        review_at = inf
        finding: Finding | None = None
        if is_last:
            finding = "closed"
        elif course.incident.state != "resolved":
            review_at, finding = self._examine(topic, course)
        if finding and not _is_untold(course):
            self._step(topic, course, after(course.incident, finding, utc(now)), now)
        is_timed = self._is_timed and course.incident.state != "resolved"
        course.review_at = review_at if is_timed else inf
        self._schedule()
        return _is_untold(course)

    def decide(self, topic: Tracked, decision: Decision) -> bool:
        """Says whether that is a step."""
        if not (course := topic.course):
            return False
        if course.incident.is_ongoing:
            # Its peaks must be whole, if this ends it.
            self._examine(topic, course)
        until = None if decision.until is None else utc(decision.until)
        incident = after(
            course.incident, decision.action, utc(decision.at), decision.by, decision.note, until
        )
        # A quiet board's clock stands still for up to a day, and waits must not count that time.
        now = self._ledger.clock
        return self._step(topic, course, incident, min(max(decision.at, now), now + DAY))

    def hear_alarm(self, topic: Tracked) -> bool:
        """More of it would be an emergency by itself. Says whether that reopens it."""
        course, life, now = topic.course, self._life, self._ledger.clock
        if not course or course.incident.state != "resolved":
            return False
        needed = max(life.least_comeback, life.comeback * max(course.peaks, default=0)) * 2**course.comebacks
        if self._voices(self._heard(topic, course)) < needed:
            return False
        course.comebacks += 1
        return self._step(topic, course, after(course.incident, "back", utc(now)), now)

    def close_day(self) -> None:
        register, ledger = self._register, self._ledger
        oldest = ledger.clock - min(self._life.dismissal_lasts, ledger.settings.retention_days * DAY)
        register.dismissals = [dismissal for dismissal in register.dismissals if dismissal.at > oldest]

    def forget(self, topic: Tracked, post_keys: set[int]) -> None:
        """These posts are gone, and the topic has been described anew."""
        if course := topic.course:
            incident = course.incident
            kept = [post_id for post_id in incident.post_ids if name_key(post_id) not in post_keys]
            if kept != incident.post_ids:
                course.incident = replace(incident, post_ids=kept, terms=topic.terms[:OPENING_TERMS])
        for dismissal in self._register.dismissals:
            if dismissal.topic_id == topic.id:
                dismissal.centre, dismissal.meaning = topic.centre, topic.meaning

    def go_back(self, topic: Tracked) -> None:
        """The clock has been put back to before its last message."""
        if course := topic.course:
            now = self._ledger.clock
            course.changed_at, course.counted_from = (
                min(course.changed_at, now),
                min(course.counted_from, now),
            )
            course.review_at = now
            self._schedule()

    def _examine(self, topic: Tracked, course: Course) -> tuple[float, Finding | None]:
        """When to look again, and what holds now."""
        life, now, state = self._life, self._ledger.clock, course.incident.state
        heard, time = self._heard(topic, course), BoardTime(topic.usual_hours)
        peaks = peaks_of(heard.reports, time, life)
        course.peaks = list(map(max, peaks, course.peaks)) if len(peaks) == len(course.peaks) else peaks
        end = all_clear(heard, course.peaks, course.changed_at, time, life)
        end_at = inf if state == "dismissed" else end.at
        if end_at <= now:
            return now, end.cause
        may_speak = state == "dismissed" or (state == "open" and not course.has_escalated)
        has_grown = self._voices(heard) >= max(life.escalation * course.known_voices, life.least_escalation)
        is_due = may_speak and has_grown and now >= course.changed_at + life.grace
        # Posts that come soon after a message cause no other, and one of them may say that it is fixed.
        may_miss_posts = now < topic.reported_at + TUNING.policy.emergency_pause
        return min(end_at, self._soon(course) if may_miss_posts else inf), "grown" if is_due else None

    def _soon(self, course: Course) -> float:
        now = self._ledger.clock
        return now + max(self._life.grace, round(_REVIEW_SHARE * (now - course.changed_at)))

    def _step(self, topic: Tracked, course: Course, incident: Incident | None, at: float) -> bool:
        if not incident:
            return False
        step, register = incident.steps[-1], self._register
        course.incident = incident
        course.has_escalated |= step.kind == "escalated"
        if step.kind in ("reopened", "dismissed"):
            others = [dismissal for dismissal in register.dismissals if dismissal.topic_id != topic.id]
            lesson = [dismissal_of(topic, self._ledger.clock, self._life)] * (step.kind == "dismissed")
            register.dismissals = (others + lesson)[-MAX_DISMISSALS:]
            course.counted_from = at - DAY if lesson else course.counted_from
            course.changed_at, course.known_voices = at, self._voices(self._heard(topic, course))
        if step.kind == "reopened":
            # Whoever reopens it knows the reports so far, so those cannot end it.
            course.peaks, course.counted_from = [], at if step.cause == "person" else course.counted_from
        elif step.kind == "resolved":
            # Those who have not yet heard of the fix still write for a while.
            course.changed_at, course.counted_from = at, at + self._life.grace * (step.cause == "person")
        return True

    def _heard(self, topic: Tracked, course: Course) -> Heard:
        log, life = self._ledger.memory.posts.rows, self._life
        since = max(course.counted_from, self._ledger.clock - _HEARD_WITHIN)
        rows = np.sort(self._membership.rows(topic))
        rows = rows[log["at"][rows].searchsorted(since) :]
        is_fix = (log["scores"][rows, FIX] >= life.fix) & (log["flags"][rows] & ERASED == 0)
        is_report = (log["weight"][rows] > 0) & (log["alarm"][rows] >= life.report) & ~is_fix
        voices, times = log["voice"][rows], log["at"][rows]
        return Heard(*(_latest(voices[its], times[its]) for its in (is_report, is_fix)))

    def _voices(self, heard: Heard) -> int:
        """The people who have reported it within a day."""
        return len(heard.reports) - int(heard.reports.searchsorted(self._ledger.clock - DAY))

    def _schedule(self) -> None:
        courses = (topic.course for topic in self._register.open.values() if topic.course)
        self.review_at = min((course.review_at for course in courses), default=inf)


def erased(incident: Incident) -> Incident:
    """With nothing of its posts, which a note may quote."""
    return replace(incident, terms=[], post_ids=[], steps=[replace(step, note="") for step in incident.steps])


def _is_untold(course: Course) -> bool:
    return course.told_step < course.incident.steps[-1].number


def _latest(voices: NDArray[np.int32], times: Times) -> Times:
    """The last time of each voice."""
    return np.array(sorted(dict(zip(voices.tolist(), times.tolist(), strict=True)).values()), float)

"""Leads a board's incidents through their `life`, by what people decide and by what their topics' posts say.

An incident is reviewed when its all-clear would be due, and a while after its topic has sent a message. It
takes one step at most until the tracker has sent that step in a message.
"""

from math import inf

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from detection.arrays import Floats
from detection.incidents.all_clear import BoardTime, PostTimes, all_clear, peaks_of
from detection.incidents.grouping import OPENING_TERMS
from detection.incidents.life import Finding, after, opened
from detection.incidents.progress import Progress
from detection.jit.keys import name_key
from detection.kernel.ledger import Ledger
from detection.kernel.memory import ERASED
from detection.messages import Incident, utc
from detection.records import DAY, Decision
from detection.text.reader import FIX
from detection.topics.dismissals import MAX_DISMISSALS, dismissal_of
from detection.topics.membership import Membership
from detection.topics.tracked import TopicRegistry, Tracked
from detection.tuning import TUNING

# Every log holds this much, whenever it was last swept.
_COUNTED_WITHIN = 3 * DAY
# New posts may wait for a review for this share of the incident's age, so a long one costs little.
_REVIEW_SHARE = 0.1


class IncidentTracker:
    def __init__(self, ledger: Ledger, registry: TopicRegistry, membership: Membership) -> None:
        self._ledger, self._registry, self._membership = ledger, registry, membership
        self._life = TUNING.life
        # The paper's topics gain posts only as a day closes, and are reviewed then.
        self._is_timed = ledger.settings.method == "live"
        # The earliest time at which one of the incidents needs a review.
        self.review_at = inf
        self._schedule()

    def open(self, topic: Tracked, at: float) -> None:
        incident = opened(utc(at), topic.terms[:OPENING_TERMS], [post.post_id for post in topic.evidence])
        topic.progress = progress = Progress(incident=incident, changed_at=at, counted_from=at - DAY)
        progress.known_voices = int(np.sum(self._post_times(topic, progress).reports <= at))
        self.review(topic)

    def for_message(self, topic: Tracked, is_last: bool) -> Incident | None:
        """The incident as the topic's next message is to carry it. Its latest step then counts as sent."""
        if topic.progress and (is_last or not self._is_timed):
            self.review(topic, is_last)
        elif topic.progress and topic.progress.incident.state != "resolved":
            topic.progress.review_at = min(topic.progress.review_at, self._soon(topic.progress))
            self.review_at = min(self.review_at, topic.progress.review_at)
        elif topic.is_troubled and not topic.progress and not is_last:
            self.open(topic, self._ledger.clock)
        if not topic.progress:
            return None
        topic.progress.sent_step = topic.progress.incident.steps[-1].number
        return topic.progress.incident

    def due(self) -> list[Tracked]:
        """The topics whose incidents need a review now."""
        topics = self._registry.open.values()
        return [
            topic for topic in topics if topic.progress and topic.progress.review_at <= self._ledger.clock
        ]

    def review(self, topic: Tracked, is_last: bool = False) -> bool:
        """Takes the step that is due, if any. Says whether the incident has a step that is not yet sent."""
        progress, now = topic.progress, self._ledger.clock
        assert progress
        review_at = inf
        finding: Finding | None = None
        if is_last:
            finding = "closed"
        elif progress.incident.state != "resolved":
            review_at, finding = self._examine(topic, progress)
        if finding and not _has_unsent_step(progress):
            self._step(topic, progress, after(progress.incident, finding, utc(now)), now)
        is_timed = self._is_timed and progress.incident.state != "resolved"
        progress.review_at = review_at if is_timed else inf
        self._schedule()
        return _has_unsent_step(progress)

    def decide(self, topic: Tracked, decision: Decision) -> bool:
        """Applies what a person has decided. Says whether that changes the incident."""
        if not (progress := topic.progress):
            return False
        if progress.incident.is_ongoing:
            # Brings its peaks up to date, since they are no longer updated once it has ended.
            self._examine(topic, progress)
        until = None if decision.until is None else utc(decision.until)
        incident = after(
            progress.incident, decision.action, utc(decision.at), decision.by, decision.note, until
        )
        # A quiet board's clock stands still for up to a day, and waits must not count that time.
        now = self._ledger.clock
        return self._step(topic, progress, incident, min(max(decision.at, now), now + DAY))

    def reopen_if_back(self, topic: Tracked) -> bool:
        """For a topic whose new posts would be an emergency by themselves. Says whether they reopen it."""
        progress, life, now = topic.progress, self._life, self._ledger.clock
        if not progress or progress.incident.state != "resolved":
            return False
        needed = (
            max(life.least_comeback, life.comeback * max(progress.peaks, default=0)) * 2**progress.comebacks
        )
        if self._voices(self._post_times(topic, progress)) < needed:
            return False
        progress.comebacks += 1
        return self._step(topic, progress, after(progress.incident, "back", utc(now)), now)

    def close_day(self) -> None:
        registry, ledger = self._registry, self._ledger
        oldest = ledger.clock - min(self._life.dismissal_lasts, ledger.settings.retention_days * DAY)
        registry.dismissals = [dismissal for dismissal in registry.dismissals if dismissal.at > oldest]

    def forget(self, topic: Tracked, post_keys: set[int]) -> None:
        """These posts are gone, and the topic has been described anew."""
        if progress := topic.progress:
            incident = progress.incident
            kept = [post_id for post_id in incident.post_ids if name_key(post_id) not in post_keys]
            if kept != incident.post_ids:
                progress.incident = replace(incident, post_ids=kept, terms=topic.terms[:OPENING_TERMS])
        for dismissal in self._registry.dismissals:
            if dismissal.topic_id == topic.id:
                dismissal.centre, dismissal.meaning = topic.centre, topic.meaning

    def go_back(self, topic: Tracked) -> None:
        """The clock has been put back to before its last message."""
        if progress := topic.progress:
            now = self._ledger.clock
            progress.changed_at, progress.counted_from = (
                min(progress.changed_at, now),
                min(progress.counted_from, now),
            )
            progress.review_at = now
            self._schedule()

    def _examine(self, topic: Tracked, progress: Progress) -> tuple[float, Finding | None]:
        """When to look again, and what holds now."""
        life, now, state = self._life, self._ledger.clock, progress.incident.state
        post_times, time = self._post_times(topic, progress), BoardTime(topic.usual_hours)
        peaks = peaks_of(post_times.reports, time, life)
        progress.peaks = list(map(max, peaks, progress.peaks)) if len(peaks) == len(progress.peaks) else peaks
        end = all_clear(post_times, progress.peaks, progress.changed_at, time, life)
        end_at = inf if state == "dismissed" else end.at
        if end_at <= now:
            return now, end.cause
        may_speak = state == "dismissed" or (state == "open" and not progress.has_escalated)
        has_grown = self._voices(post_times) >= max(
            life.escalation * progress.known_voices, life.least_escalation
        )
        is_due = may_speak and has_grown and now >= progress.changed_at + life.grace
        # Posts that come soon after a message cause no other, and one of them may say that it is fixed.
        may_miss_posts = now < topic.reported_at + TUNING.policy.emergency_pause
        return min(end_at, self._soon(progress) if may_miss_posts else inf), "grown" if is_due else None

    def _soon(self, progress: Progress) -> float:
        now = self._ledger.clock
        return now + max(self._life.grace, round(_REVIEW_SHARE * (now - progress.changed_at)))

    def _step(self, topic: Tracked, progress: Progress, incident: Incident | None, at: float) -> bool:
        if not incident:
            return False
        step, registry = incident.steps[-1], self._registry
        progress.incident = incident
        progress.has_escalated |= step.kind == "escalated"
        if step.kind in ("reopened", "dismissed"):
            others = [dismissal for dismissal in registry.dismissals if dismissal.topic_id != topic.id]
            lesson = [dismissal_of(topic, self._ledger.clock, self._life)] * (step.kind == "dismissed")
            registry.dismissals = (others + lesson)[-MAX_DISMISSALS:]
            progress.counted_from = at - DAY if lesson else progress.counted_from
            progress.changed_at, progress.known_voices = at, self._voices(self._post_times(topic, progress))
        if step.kind == "reopened":
            # Whoever reopens it knows the reports so far, so those cannot end it.
            progress.peaks, progress.counted_from = (
                [],
                at if step.cause == "person" else progress.counted_from,
            )
        elif step.kind == "resolved":
            # Those who have not yet heard of the fix still write for a while.
            progress.changed_at, progress.counted_from = at, at + self._life.grace * (step.cause == "person")
        return True

    def _post_times(self, topic: Tracked, progress: Progress) -> PostTimes:
        log, life = self._ledger.memory.posts.rows, self._life
        since = max(progress.counted_from, self._ledger.clock - _COUNTED_WITHIN)
        rows = np.sort(self._membership.rows(topic))
        rows = rows[log["at"][rows].searchsorted(since) :]
        is_fix = (log["scores"][rows, FIX] >= life.fix) & (log["flags"][rows] & ERASED == 0)
        is_report = (log["weight"][rows] > 0) & (log["alarm"][rows] >= life.report) & ~is_fix
        voices, times = log["voice"][rows], log["at"][rows]
        return PostTimes(*(_latest(voices[its], times[its]) for its in (is_report, is_fix)))

    def _voices(self, post_times: PostTimes) -> int:
        """The people who have reported it within a day."""
        return len(post_times.reports) - int(post_times.reports.searchsorted(self._ledger.clock - DAY))

    def _schedule(self) -> None:
        progresses = (topic.progress for topic in self._registry.open.values() if topic.progress)
        self.review_at = min((progress.review_at for progress in progresses), default=inf)


def erased(incident: Incident) -> Incident:
    """With nothing of its posts, which a note may quote."""
    return replace(incident, terms=[], post_ids=[], steps=[replace(step, note="") for step in incident.steps])


def _has_unsent_step(progress: Progress) -> bool:
    return progress.sent_step < progress.incident.steps[-1].number


def _latest(voices: NDArray[np.int32], times: Floats) -> Floats:
    """The last time of each voice."""
    return np.array(sorted(dict(zip(voices.tolist(), times.tolist(), strict=True)).values()), float)

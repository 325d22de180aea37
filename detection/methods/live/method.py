"""Takes each candidate through the judge and the policy, and reports a topic when there is news."""

from detection.arrays import Integers
from detection.kernel.judge import Odds
from detection.messages import TROUBLE_CUE
from detection.methods.candidate import Candidate
from detection.methods.live.continuation import Continuation
from detection.methods.live.policy import ACTIONS, Action, Continued, Verdict, bars, verdict_of
from detection.methods.live.rituals import REMEMBERED, forerunners
from detection.methods.live.second_incident import second_incident
from detection.models import load_judge
from detection.odds import logistic
from detection.records import DAY
from detection.topics.dismissals import handicap
from detection.topics.tracked import Birth, Tracked
from detection.topics.tracker import Tracker
from detection.topics.vectors import Vector
from detection.tuning import TUNING, Policy

_MAX_BIRTHS = 1000


class LiveMethod:
    def __init__(self, tracker: Tracker, policy: Policy = TUNING.policy) -> None:
        self._tracker = tracker
        self._ledger = tracker.ledger
        settings = tracker.ledger.settings
        self.judge = load_judge(settings.detector_model)._replace(
            least=bars(settings.sensitivity, False, policy)
        )
        self._policy = policy

    def consider(self, candidate: Candidate) -> None:
        ledger, policy = self._ledger, self._policy
        odds, bar = candidate.odds, bars(ledger.settings.sensitivity, ledger.is_warming_up, policy)
        margin = Odds(odds.topic - bar.topic, odds.emergency - bar.emergency)
        if not (verdict := verdict_of(margin)):
            return
        self._tracker.membership.collect_joined()
        continuation = Continuation(self._tracker, candidate.posts, policy)
        topic = continuation.topic(verdict)
        if not (topic and topic.is_troubled):
            margin = self._after_dismissals(margin, continuation)
            if not (verdict := verdict_of(margin)):
                return
        cue = logistic(margin.emergency)
        topic = self._place(candidate, continuation, topic, verdict, cue)
        if topic and verdict is Verdict.EMERGENCY and topic.is_troubled:
            self._split(topic, candidate, cue)

    def close_day(self) -> None:
        ledger, registry = self._ledger, self._tracker.registry
        oldest = ledger.clock - min(REMEMBERED, ledger.settings.retention_days * DAY)
        registry.births = [birth for birth in registry.births[-_MAX_BIRTHS:] if birth.at > oldest]
        for birth in registry.births:
            if birth.number in registry.open:
                birth.grew_at = registry.open[birth.number].grew_at

    def _after_dismissals(self, margin: Odds, continuation: Continuation) -> Odds:
        if not (dismissals := self._tracker.registry.dismissals):
            return margin
        lowered = margin.emergency - handicap(
            dismissals, continuation.centre, continuation.meaning, TUNING.life
        )
        return margin._replace(emergency=lowered)

    def _place(
        self,
        candidate: Candidate,
        continuation: Continuation,
        topic: Tracked | None,
        verdict: Verdict,
        cue: float,
    ) -> Tracked | None:
        continued = (
            Continued.NONE if topic is None else Continued.EMERGENCY if topic.is_troubled else Continued.CALM
        )
        posts = continuation.share_of(topic) if topic and topic.is_troubled else candidate.posts
        posts = self._tracker.membership.available(posts, topic)
        if topic and (continued is Continued.EMERGENCY or verdict is Verdict.TOPIC):
            # What is older than the topic and turns up only now is more likely a stray than its true start.
            dates = self._ledger.memory.posts.rows["created_at"][posts]
            posts = posts.compress(dates >= topic.posts["created_at"].min())
        # Other topics, open or closed, may have taken nearly all of its posts. One post left over is too
        # little to open a topic or to page.
        if (not topic or ACTIONS[verdict][continued] is Action.ESCALATE) and len(posts) < min(
            2, len(candidate.posts)
        ):
            return None
        topic = topic or self._begin(posts, continuation.centre)
        self._act(ACTIONS[verdict][continued], topic, candidate._replace(posts=posts), cue)
        return topic

    def _split(self, topic: Tracked, candidate: Candidate, cue: float) -> None:
        tracker = self._tracker
        posts = second_incident(tracker, topic, self._policy)
        if posts is not None:
            tracker.remove_posts(topic, posts)
            second = self._begin(posts, tracker.centre_of(posts))
            self._act(Action.OPEN_EMERGENCY, second, candidate._replace(posts=posts), cue)

    def _begin(self, posts: Integers, centre: Vector) -> Tracked:
        births, now = self._tracker.registry.births, self._ledger.clock
        topic = self._tracker.begin(posts, centre)
        topic.forerunners = forerunners(centre, now, births, self._policy.same_ritual)
        births.append(Birth(topic.number, now, now, centre))
        return topic

    def _act(self, action: Action, topic: Tracked, candidate: Candidate, cue: float) -> None:
        tracker, membership, posts = self._tracker, self._tracker.membership, candidate.posts
        tracker.add_chosen(topic, posts)
        # One earlier topic at the same hour may be chance. After two it is a ritual, and never pages.
        pages = action in (Action.OPEN_EMERGENCY, Action.ESCALATE) and topic.forerunners < 2
        if pages or topic.is_troubled or cue < TROUBLE_CUE:
            topic.cue = max(topic.cue, cue)
        # An alert shows the trouble itself, and not the calmer days of its topic.
        membership.centre_on(topic, posts if pages else membership.chosen(topic))
        if pages or action in (Action.OPEN, Action.OPEN_EMERGENCY):
            since = float(self._ledger.memory.posts.rows["created_at"][posts].min())
            topic.trigger, topic.why = candidate.trigger_name, candidate.why
            topic.shown_from = since if action is Action.ESCALATE else topic.shown_from
            membership.gather(topic, since)
        if cue >= TROUBLE_CUE and len(posts) and tracker.incidents.reopen_if_back(topic):
            tracker.report(topic, posts)
        elif pages or tracker.is_due(topic):
            tracker.report(topic, posts if pages else None if topic.version else membership.chosen(topic))

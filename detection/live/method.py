"""Takes each candidate through the judge and the policy, and reports a topic when there is news to tell."""

from math import tanh

from detection.live.candidate import Candidate
from detection.live.kinship import Kinship
from detection.live.policy import ACTIONS, Action, Kin, Verdict, margins, verdict_of
from detection.live.rituals import REMEMBERED, forerunners
from detection.live.second_incident import second_incident
from detection.messages import TROUBLE_CUE
from detection.models import load_judges
from detection.records import DAY
from detection.topics.tracked import Birth, Tracked, Vector
from detection.topics.tracker import Tracker
from detection.topics.vectors import Numbers
from detection.tuning import TUNING, Policy

_MAX_BIRTHS = 1000


class LiveMethod:
    def __init__(self, tracker: Tracker, policy: Policy = TUNING.policy) -> None:
        self._tracker = tracker
        self._ledger = tracker.ledger
        self._judges = load_judges(tracker.ledger.settings.detector_model)
        self._policy = policy

    def consider(self, candidate: Candidate) -> None:
        ledger, policy = self._ledger, self._policy
        odds = self._judges[candidate.trigger].odds(candidate.features)
        margin = margins(odds, ledger.settings.sensitivity, ledger.is_warming_up, policy)
        verdict = verdict_of(margin)
        if verdict is None:
            return
        # The logistic function, in the form that cannot overflow.
        cue = (1 + tanh(margin.emergency / 2)) / 2
        topic = self._place(candidate, verdict, cue)
        if verdict is Verdict.EMERGENCY and topic.is_troubled:
            self._split(topic, candidate, cue)

    def close_day(self) -> None:
        ledger, register = self._ledger, self._tracker.register
        oldest = ledger.clock - min(REMEMBERED, ledger.settings.retention_days * DAY)
        register.births = [birth for birth in register.births[-_MAX_BIRTHS:] if birth.at > oldest]
        for birth in register.births:
            if birth.number in register.open:
                birth.grew_at = register.open[birth.number].grew_at

    def _place(self, candidate: Candidate, verdict: Verdict, cue: float) -> Tracked:
        kinship = Kinship(self._tracker, candidate.posts, self._policy)
        topic = kinship.topic(verdict)
        kin = Kin.NONE if topic is None else Kin.EMERGENCY if topic.is_troubled else Kin.CALM
        if topic and topic.is_troubled:
            candidate = candidate._replace(posts=kinship.share_of(topic))
        topic = topic or self._begin(candidate.posts, kinship.centre)
        self._act(ACTIONS[verdict][kin], topic, candidate, cue)
        return topic

    def _split(self, topic: Tracked, candidate: Candidate, cue: float) -> None:
        tracker = self._tracker
        posts = second_incident(tracker, topic, self._policy)
        if posts is not None:
            tracker.expel(topic, posts)
            topic.signature = topic.centre = tracker.centre_of(tracker.members(topic))
            second = self._begin(posts, tracker.centre_of(posts))
            self._act(Action.OPEN_EMERGENCY, second, candidate._replace(posts=posts), cue)

    def _begin(self, posts: Numbers, centre: Vector) -> Tracked:
        births, now = self._tracker.register.births, self._ledger.clock
        topic = self._tracker.begin(posts, centre)
        topic.forerunners = forerunners(centre, now, births, self._policy.same_ritual)
        births.append(Birth(topic.number, now, now, centre))
        return topic

    def _act(self, action: Action, topic: Tracked, candidate: Candidate, cue: float) -> None:
        ledger, tracker, size = self._ledger, self._tracker, topic.size
        tracker.enrol(topic, candidate.posts)
        # Also if all its posts are in threads that the topic has whole.
        topic.grew_at = ledger.clock
        # Once may be chance, but what has come twice on schedule is a ritual, whatever its words.
        pages = action in (Action.OPEN_EMERGENCY, Action.ESCALATE) and topic.forerunners < 2
        if pages or topic.is_troubled or cue < TROUBLE_CUE:
            topic.cue = max(topic.cue, cue)
        is_due = pages or self._is_due(topic)
        # An alert shows the trouble itself, and not the calmer days of its topic.
        shown = candidate.posts if pages else tracker.members(topic)
        if is_due or topic.size > size:
            topic.centre = tracker.centre_of(shown)
        if pages or not topic.version:
            topic.trigger, topic.why = candidate.trigger_name, candidate.why
        if is_due:
            tracker.describe(topic, shown)
            tracker.report(topic)

    def _is_due(self, topic: Tracked) -> bool:
        policy = self._policy
        if topic.forerunners and not topic.is_troubled:
            return False
        pause = policy.emergency_pause if topic.is_troubled else policy.pause
        has_grown = topic.size >= policy.growth * topic.reported_size
        return has_grown or self._ledger.clock - topic.reported_at >= pause

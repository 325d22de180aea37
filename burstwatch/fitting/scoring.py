"""Replays a labelled set with some models, and counts what was told rightly and wrongly."""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from math import inf

from burstwatch.evaluation.detection import Trial
from burstwatch.evaluation.results import Cell
from burstwatch.evaluation.scores import scores, share
from burstwatch.fitting.candidates import in_batches
from burstwatch.fitting.sets import NO_STORY, UNJUDGED, LabelledSet, Membership
from detection.messages import Event
from detection.methods.method import MethodMaker
from detection.records import DAY
from detection.settings import BoardSettings
from streams.models import load_model

# A story that is told again after this long has taken a new turn, which is neither right nor wrong.
_NEW_TURN = 2 * DAY


def score(
    labelled: LabelledSet, models: str | None, method: MethodMaker | None = None, new_every: float = inf
) -> dict[str, Counter[str]]:
    """The counts of `alerts` and of `topics`. After each `new_every` seconds the boards start afresh."""
    posts, settings, model = labelled.read_posts(), BoardSettings(detector_model=models), load_model(None)
    alerts: list[Event] = []
    topics: list[Event] = []
    for _, some in groupby(posts, lambda post: post.created_at // new_every):
        trial = Trial(lambda _: settings, model, method)
        for batch in in_batches(list(some)):
            trial.take(batch)
        alerts += trial.alert.values()
        topics += trial.first.values()
    membership = Membership(labelled, posts)
    return {
        "alerts": _count(labelled, membership, alerts, only_emergencies=True),
        "topics": _count(labelled, membership, topics, only_emergencies=False),
    }


def _count(
    labelled: LabelledSet, membership: Membership, events: Iterable[Event], only_emergencies: bool
) -> Counter[str]:
    stories = membership.stories
    wanted = [story.is_major_emergency if only_emergencies else story.required for story in stories]
    counts, told = Counter(wanted=sum(wanted)), dict[int, float]()
    for event in events:
        at = event.at.timestamp()
        story = membership.story_of(event.board, [post.post_id for post in event.evidence])
        if story == UNJUDGED:
            continue
        is_wrong = story == NO_STORY or (only_emergencies and stories[story].type != "emergency")
        if is_wrong or at - told.get(story, -_NEW_TURN) <= _NEW_TURN:
            counts["wrong"] += labelled.covers(at)
            continue
        if story not in told and labelled.covers(at):
            is_early = at <= membership.deadline(story)
            counts.update(right=1, found=wanted[story], early=wanted[story] and is_early)
        told[story] = at
    return counts


def figures(counts: Counter[str]) -> dict[str, Cell]:
    precision = share(counts["right"], counts["right"] + counts["wrong"])
    pooled = scores(precision, share(counts["found"], counts["wanted"]))._asdict()
    return pooled | {name: int(counts[name]) for name in ("wanted", "found", "early", "wrong")}

"""The type of a live topic: from its words at first, and more and more from its shape.

Ma et al. type finished events and leave the change of type open. These rules fill the gap:

- Only words make an emergency, and only once, because each entry pages someone.
- Shape and alarm decide between popular and general. Shape may also end an emergency that is no longer young.
- Shape is judged as each day closes, on the last two weeks, so that an old spike is forgotten.
- The present type has its odds multiplied, so a rival must win clearly. The published probabilities
  include that, and the likeliest of them is always the type.
"""

from msgspec import Struct
from msgspec.structs import asdict

from detection.classifier.features import active_days
from detection.classifier.model import Probabilities, TypeModel, likeliest, normalised, rounded
from detection.messages import TROUBLE_CUE, Event, EventType, Relabel, Topic

# Fewer whole days than this have no shape to speak of, and an emergency so young rests on its words alone.
YOUNG_DAYS = 3
WINDOW_DAYS = 14
# A topic is fading if the window's second half has less than this share of the power of its first.
FADING = 0.5
# Whatever a model says, a topic is not popular with fewer active days in the window than this,
LEAST_ACTIVE_DAYS = 2
# and is popular with this many.
LASTING_DAYS = 10
LOYALTY = 3.0
# Neither words nor shape are ever surer than this, so each can be outweighed.
DOUBT = 0.01
# No topic is born popular: that takes lasting attention.
NEWBORN: Probabilities = {"emergency": 0.25, "popular": 0.25, "general": 0.5}


class Label(Struct, frozen=True, gc=False):
    """What the classifier remembers of a topic between its messages."""

    type: EventType
    # The model's posterior after `days` whole days.
    days: int
    shape: Probabilities
    # The topic's age when it became an emergency, if it ever has.
    alerted_on: int | None


class Classifier:
    def __init__(self, model: TypeModel) -> None:
        self._model = model

    def label(self, topic: Topic, previous: Label | None) -> tuple[Event, Label]:
        """The event for a topic message, and the label to pass with the topic's next message."""
        days = max(len(topic.series.values) - 1, 0)
        last = previous or Label("general", 0, NEWBORN, None)
        shape = last.shape if days == last.days else self._shape(topic, days) or last.shape

        weights: Probabilities = {**shape, "emergency": 0.0}
        # A topic is born general for want of a judgement, which is no reason to stay so.
        weights[last.type] *= 1.0 if last.type == "general" and last.shape == NEWBORN else LOYALTY
        weights["emergency"] = max(weights.values()) * _emergency_odds(topic.cue, shape, days, last)
        kind = likeliest(weights)

        relabel = (
            Relabel(last.type, _reason(topic, last.type, kind)) if previous and kind != last.type else None
        )
        event = Event(**asdict(topic), type=kind, probabilities=rounded(normalised(weights)), relabel=relabel)
        alerted_on = days if kind == "emergency" and last.alerted_on is None else last.alerted_on
        return event, Label(kind, days, shape, alerted_on)

    def _shape(self, topic: Topic, days: int) -> Probabilities | None:
        """None while the series says nothing new: it is too young, or old and fading, as all end."""
        start = max(days - WINDOW_DAYS, 0)
        # Only its own past counts. `series.before` is estimated from its words, which are never quite unused.
        values, before = topic.series.values[start:days], topic.series.values[:start]
        peak, half = max(values, default=0.0), len(values) // 2
        is_fading = days >= LASTING_DAYS and sum(values[-half:]) < FADING * sum(values[:half])
        if days < YOUNG_DAYS or not peak or is_fading:
            return None
        if typical := self._model.typical_peak:
            values, before = ([power / peak * typical for power in part] for part in (values, before))
        shape = self._model.posterior(values, before, topic.alarm_rank)
        if (active := sum(active_days(values, max(values)))) < LEAST_ACTIVE_DAYS:
            shape["popular"] = 0.0
        elif active >= LASTING_DAYS:
            shape = {"emergency": 0.0, "popular": 1.0, "general": 0.0}
        return {kind: max(chance, DOUBT) for kind, chance in shape.items()}


def _emergency_odds(cue: float, shape: Probabilities, days: int, last: Label) -> float:
    """Against the likelier of the other two types."""
    words = _odds(cue) / _odds(TROUBLE_CUE)
    if last.alerted_on is None:
        return words
    if last.type != "emergency":
        return min(words, 1 / LOYALTY)
    trust = min(max(days - last.alerted_on - YOUNG_DAYS, 0) / WINDOW_DAYS, 1.0)
    looks = shape["emergency"] / max(shape["popular"], shape["general"])
    return float(LOYALTY * words ** (1 - trust) * looks**trust)


def _odds(probability: float) -> float:
    probability = min(max(probability, DOUBT), 1 - DOUBT)
    return probability / (1 - probability)


def _reason(topic: Topic, old: EventType, new: EventType) -> str:
    if new == "emergency":
        return "its posts now report trouble"
    if old == "emergency" and topic.cue < TROUBLE_CUE:
        return "its posts no longer sound like trouble"
    recent = topic.series.values[:-1][-WINDOW_DAYS:]
    activity = f"active on {sum(active_days(recent, max(recent, default=0)))} of the last {len(recent)} days"
    if new == "popular":
        return f"it has become a lasting subject, {activity}"
    return f"it has the shape of a passing story, {activity}"

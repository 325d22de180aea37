"""The type of a live topic, from its words at first and from its shape as the days pass."""

from msgspec import Struct
from msgspec.structs import asdict

from detection.classifier.features import active_days
from detection.classifier.model import Model, Probabilities, likeliest, normalised, rounded
from detection.messages import TROUBLE_CUE, Event, EventType, Relabel, Topic

YOUNG_DAYS = 3
WINDOW_DAYS = 14
LOYALTY = 3.0
CERTAIN = 0.999


class Label(Struct, frozen=True, gc=False):
    """What the classifier remembers of a topic between its messages."""

    type: EventType
    days: int
    shape: Probabilities
    alerted_on: int | None


class Classifier:
    def __init__(self, model: Model) -> None:
        self._model = model

    def label(self, topic: Topic, previous: Label | None) -> tuple[Event, Label]:
        days = max(len(topic.series.values) - 1, 0)
        was = previous.type if previous else None
        alerted_on = previous.alerted_on if previous else None
        shape = previous.shape if previous and previous.days == days else self._shape(topic, days)
        weights: Probabilities = {"emergency": 0.0, "popular": shape["popular"], "general": shape["general"]}
        if was:
            weights[was] *= LOYALTY
        rival = max(weights.values())
        odds = _odds(topic.cue) / _odds(TROUBLE_CUE)
        if alerted_on is not None and was == "emergency":
            trust = min(max(days - alerted_on - YOUNG_DAYS, 0) / WINDOW_DAYS, 1.0)
            odds = LOYALTY * odds ** (1 - trust) * _odds(shape["emergency"]) ** trust
        elif alerted_on is not None:
            odds = min(odds, 1 / LOYALTY)
        weights["emergency"] = odds * rival
        kind = likeliest(weights)
        if kind == "emergency" and alerted_on is None:
            alerted_on = days
        relabel = Relabel(was, _reason(topic, kind)) if was and was != kind else None
        event = Event(**asdict(topic), type=kind, probabilities=rounded(normalised(weights)), relabel=relabel)
        return event, Label(kind, days, shape, alerted_on)

    def _shape(self, topic: Topic, days: int) -> Probabilities:
        if days < YOUNG_DAYS:
            return {"emergency": 0.25, "popular": 0.25, "general": 0.5}
        series, start = topic.series, max(days - WINDOW_DAYS, 0)
        shape = self._model.posterior(series.values[start:days], series.before + series.values[:start])
        return {kind: max(chance, 1 - CERTAIN) for kind, chance in shape.items()}


def _odds(probability: float) -> float:
    probability = min(max(probability, 1 - CERTAIN), CERTAIN)
    return probability / (1 - probability)


def _reason(topic: Topic, kind: EventType) -> str:
    if kind == "emergency":
        return "its posts now report trouble"
    active = active_days(topic.series.values or [0.0])
    return f"it was active on {sum(active)} of its {len(active)} days"

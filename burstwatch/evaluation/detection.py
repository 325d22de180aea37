"""The experiment of Chen's Figure 4: the same posts under several values of one setting."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import msgspec

from burstwatch.evaluation.results import Cell, Results
from burstwatch.evaluation.stories import Stories
from burstwatch.settings import Settings, converted, merged
from detection.classifier import Classifier, Label, TypeModel
from detection.detector import Detector
from detection.errors import BurstwatchError
from detection.messages import EVENT_TYPES, Event
from detection.methods.method import MethodMaker
from detection.records import Record
from detection.settings import BoardSettings
from streams.models import load_model

MAX_TRIALS = 20


class Trial:
    """One run of the detector and the classifier. It keeps the events of each topic that are judged."""

    def __init__(
        self, settings_of: Callable[[str], BoardSettings], model: TypeModel, method: MethodMaker | None = None
    ) -> None:
        self._detector = Detector(settings_of, method=method)
        self._classifier = Classifier(model)
        self._labels: dict[str, Label] = {}
        self.first: dict[str, Event] = {}
        self.alert: dict[str, Event] = {}
        self.last: dict[str, Event] = {}

    def take(self, records: Sequence[Record]) -> None:
        for topic in self._detector.process(records).topics:
            key = topic.topic_id
            self.last[key], self._labels[key] = self._classifier.label(topic, self._labels.get(key))
            self.first.setdefault(key, self.last[key])
            if self.last[key].type == "emergency":
                self.alert.setdefault(key, self.last[key])


def trials_of(settings: Settings, sweep: str | None) -> tuple[str, dict[str, Trial]]:
    """The name of the swept setting, and a trial for each of its values. It is set on every board."""
    model = load_model(settings.model)
    if not sweep:
        return "settings", {"as given": Trial(settings.of, model)}
    setting, _, listed = (part.strip() for part in sweep.partition("="))
    values = [value.strip() for value in listed.split(",")]
    if not all(values) or len(values) > MAX_TRIALS:
        raise BurstwatchError(
            f"--sweep takes a setting and up to {MAX_TRIALS} values, such as sensitivity=0.5,1,2"
        )
    for value in values:
        _changed(settings, setting, value, "")
    return setting, {
        value: Trial(cache(partial(_changed, settings, setting, value)), model) for value in values
    }


def _changed(settings: Settings, setting: str, value: str, board: str) -> BoardSettings:
    change: dict[str, Any] = {}
    for name in reversed(setting.split(".")):
        change = {name: change or value}
    return converted(merged(msgspec.to_builtins(settings.of(board)), change), BoardSettings, "--sweep: ")


def compare(
    setting: str, trials: Mapping[str, Trial], batches: Iterable[Sequence[Record]], stories: Stories
) -> Iterator[Results]:
    """`trials` are by the setting's value. They run side by side, so that the posts are read once."""
    for records in batches:
        stories.note_posts(records)
        for trial in trials.values():
            trial.take(records)
    stories.check_some_seen()

    def table(name: str, title: str, judge: Callable[[Trial], dict[str, Cell]]) -> Results:
        return Results(name, title, [{setting: value, **judge(trial)} for value, trial in trials.items()])

    yield table("topics", "Topics against all stories", lambda trial: stories.judge([*trial.first.values()]))
    if stories.has("emergency"):
        yield table(
            "alerts",
            "Alerts against the emergencies",
            lambda trial: stories.judge([*trial.alert.values()], "emergency"),
        )
    if any(map(stories.has, EVENT_TYPES)):
        yield table(
            "types",
            "Each topic's last type against its story's",
            lambda trial: stories.judge_types(zip(trial.first.values(), trial.last.values(), strict=True)),
        )

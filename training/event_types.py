"""Fits the classifier's models for events on real topics, and scores them with each set left out.

python -m training.event_types build/fit/left-out SERIES.jsonl FOLDER...
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from burstwatch.fitting.candidates import in_batches
from burstwatch.fitting.sets import LabelledSet, Membership, find_sets
from detection.classifier import Classifier, TypeModel
from detection.classifier.fitting import RECIPES, Example, fit
from detection.classifier.model import likeliest
from detection.classifier.relabelling import WINDOW_DAYS
from detection.detector import Detector
from detection.messages import EVENT_TYPES, EventType, Topic
from detection.settings import BoardSettings
from streams.models import PAPER_MODELS, save_model, shipped_file
from streams.series import read_examples

JUDGED_AFTER = timedelta(days=3)


class Labelled(NamedTuple):
    """A topic that tells a story. `is_first` says that no earlier topic did."""

    messages: list[Topic]
    type: EventType
    is_first: bool

    def example(self) -> Example:
        last = self.messages[-1]
        return Example(last.series.values, [], self.type, last.board, True, last.alarm_rank)


def topics_of(labelled: LabelledSet, detector_model: Path) -> list[Labelled]:
    posts, settings = labelled.read_posts(), BoardSettings(detector_model=str(detector_model))
    detector, membership = Detector(lambda _: settings), Membership(labelled, posts)
    by_id = defaultdict(list)
    for batch in in_batches(posts):
        for message in detector.process(batch).topics:
            by_id[message.topic_id].append(message)
    topics, told = [], set()
    for messages in by_id.values():
        first = messages[0]
        story = membership.story_of(first.board, [post.post_id for post in first.evidence])
        if story >= 0 and labelled.covers(first.at.timestamp()):
            topics.append(Labelled(messages, membership.stories[story].type, story not in told))
        told.add(story)
    return topics


def fitted(name: str, sets: Mapping[str, list[Labelled]], series: list[Example]) -> TypeModel:
    """A set's types count alike, since its mix of them says nothing about another board."""
    examples: list[Example] = []
    for topics in sets.values():
        for kind in EVENT_TYPES:
            examples += islice(
                cycle(one.example() for one in topics if one.type == kind), 2 * len(topics) // 3
            )
    origin = f"{sum(map(len, sets.values()))} topics of {', '.join(sets)}"
    if name == "live":
        # Few of the topics last a fortnight. No feature depends on the scale, so plain series can help.
        origin += f" and {len(series)} series of news"
        examples = [
            replace(one, values=one.values[:WINDOW_DAYS], before=[], exported=True)
            for one in examples + series
        ]
    return fit(examples, RECIPES[name], f"{origin}, with model-labelled types")


def typed_live(model: TypeModel, topics: Iterable[Labelled]) -> float:
    """The share of stories whose first topic has their type three days after it opened."""
    classifier, are_right = Classifier(model), []
    for topic in filter(lambda topic: topic.is_first, topics):
        label = None
        for message in topic.messages:
            if message.at <= topic.messages[0].at + JUDGED_AFTER:
                _, label = classifier.label(message, label)
        are_right.append(label is not None and label.type == topic.type)
    return fmean(are_right)


def typed_at_last(model: TypeModel, topics: Iterable[Labelled]) -> float:
    """The share of topics to whose last event `classify` gives their story's type."""
    lasts = ((topic.messages[-1], topic.type) for topic in topics)
    return fmean(
        likeliest(model.posterior(last.series.values, [], last.alarm_rank)) == kind for last, kind in lasts
    )


def main(left_out: Path, series_file: Path, *folders: Path) -> None:
    series = read_examples([str(series_file)])
    labelled = [its for its in find_sets(folders) if its.has_calm_stories]
    names = [its.name for its in labelled]
    with ProcessPoolExecutor() as pool:
        sets = dict(
            zip(names, pool.map(topics_of, labelled, [left_out / name for name in names]), strict=True)
        )
    print("| model | judged |", " | ".join(names), "|\n|---|---|", "---|" * len(names))
    for name in "live", *PAPER_MODELS:
        save_model(fitted(name, sets, series), shipped_file(name))
        models = {
            one: fitted(name, {other: sets[other] for other in sets if other != one}, series) for one in sets
        }
        for when, judge in ("live, after 3 days", typed_live), ("by `classify`", typed_at_last):
            shares = (f"{judge(models[one], sets[one]):.2f}" for one in sets)
            print(f"| `{name}` | {when} |", " | ".join(shares), "|")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

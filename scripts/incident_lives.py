"""Measures what becomes of the incidents on labelled boards. docs/incidents.md has its figures.

python -m scripts.incident_lives FOLDER... [--without NAME] [--dismiss]
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from burstwatch.fitting.sets import Membership, find_sets
from detection.detector import Detector
from detection.messages import Incident, Topic
from detection.records import DAY, HOUR, Decision, Post
from detection.settings import BoardSettings


def story_of(topic: Topic, membership: Membership) -> int | None:
    """The labelled emergency that it paged for. Without one it was a false alarm."""
    story = membership.story_of(topic.board, topic.incident.post_ids if topic.incident else [])
    return story if story >= 0 and membership.stories[story].type == "emergency" else None


def play(posts: Sequence[Post], membership: Membership, dismisses: bool) -> list[Topic]:
    """The last message of each incident. False alarms may be dismissed at the end of their day."""
    detector, last = Detector(lambda _: BoardSettings()), dict[str, Topic]()
    for _, some in groupby(posts, lambda post: post.created_at // (DAY if dismisses else 7 * DAY)):
        told = {topic.topic_id: topic for topic in detector.process(list(some)).topics if topic.incident}
        detector.process(
            [
                Decision(topic.board, key, "dismiss", topic.at.timestamp())
                for key, topic in told.items()
                if dismisses and key not in last and story_of(topic, membership) is None
            ]
        )
        last |= told
    return list(last.values())


def is_early(times: list[float], opened_at: float, cleared_at: float) -> bool:
    """The next day has three posts of the story, and half as many as its worst day so far."""

    def day_before(time: float) -> int:
        return bisect_right(times, time) - bisect_right(times, time - DAY)

    worst = max((day_before(time) for time in times if opened_at - DAY < time <= cleared_at), default=0)
    return day_before(cleared_at + DAY) >= max(3, worst / 2)


def count(
    incident: Incident, times: list[float], counts: Counter[str], hours: dict[str, list[float]]
) -> None:
    counts.update(step.kind for step in incident.steps if step.kind != "resolved")
    counts["real"] += bool(times)
    if end := next((step for step in incident.steps if step.kind == "resolved"), None):
        opened_at, cleared_at = incident.opened_at.timestamp(), end.at.timestamp()
        hours.setdefault(end.cause, []).append((cleared_at - opened_at) / HOUR)
        counts["real and cleared"] += bool(times)
        counts["real and cleared early"] += is_early(times, opened_at, cleared_at)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=Path)
@click.option("--without", multiple=True, help="Leave out the set of this name.")
@click.option("--dismiss", is_flag=True, help="Dismiss every false alarm.")
def main(folders: tuple[Path, ...], without: tuple[str, ...], dismiss: bool) -> None:
    total, hours = Counter[str](), dict[str, list[float]]()
    for labelled in find_sets(folders):
        if labelled.name not in without:
            posts, counts = labelled.read_posts(), Counter[str]()
            membership = Membership(labelled, posts)
            for topic in play(posts, membership, dismiss):
                assert topic.incident
                story = story_of(topic, membership)
                count(topic.incident, [] if story is None else membership.times[story], counts, hours)
            click.echo(f"{labelled.name}: {dict(+counts)}")
            total += counts
    click.echo(f"All: {dict(total)}")
    for cause, its in hours.items():
        tenth, median, ninth = np.percentile(its, [10, 50, 90])
        click.echo(
            f"{len(its)} ended as {cause}, after {median:.1f} hours (deciles: {tenth:.1f} to {ninth:.1f})"
        )


if __name__ == "__main__":
    main()

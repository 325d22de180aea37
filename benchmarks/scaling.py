"""How the agents' CPU time grows with a board's posts a day, and with its open topics."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from benchmarks.figures import Figure
from benchmarks.inputs import START, forum, running_stories, until
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import DAY, Post
from streams.topics import EVENTS

MOST_GROWTH = 12
MOST_POSTS_A_DAY = 100_000
DAYS = 7
# A board keeps at most 500 topics open.
STORIES = 40, 400
BATCH_POSTS = 2000


class Run(NamedTuple):
    cpu_seconds: float
    # Those that the timed posts opened, and that are still open after them.
    open_topics: int


def with_posts(posts: int) -> Iterator[Figure]:
    most = min(posts // 5, MOST_POSTS_A_DAY)
    rates = most // 100, most // 10, most
    seconds = {rate: _run(until(START + DAYS * DAY, forum(1, rate))).cpu_seconds for rate in rates}
    for few, many in pairwise(rates):
        yield _growth(f"{many:,} posts a day against {few:,}", seconds[few], seconds[many])


def with_topics() -> Figure:
    today = START + DAYS * DAY
    history = list(until(today, forum(1, 1000)))
    few, many = (_run(running_stories(stories, today), history) for stories in STORIES)
    if many.open_topics < 8 * few.open_topics:
        raise RuntimeError(f"{STORIES} stories left {few.open_topics} and {many.open_topics} topics open")
    name = f"{many.open_topics} open topics against {few.open_topics}"
    return _growth(name, few.cpu_seconds, many.cpu_seconds)


def _growth(name: str, small: float, large: float) -> Figure:
    source = f"{large:.2f} against {small:.2f} s"
    return Figure(f"CPU for {name}", large / small, "{:.1f}×", source, at_most=MOST_GROWTH)


def _run(posts: Iterable[Post], history: Sequence[Post] = ()) -> Run:
    """Only `posts` count, since the fixed cost of start-up and history would hide the growth."""
    remaining = iter(posts)
    batches = list(iter(lambda: list(islice(remaining, BATCH_POSTS)), []))
    events: list[Event] = []
    cpu_seconds = 0.0

    def timed() -> Iterator[Sequence[Post]]:
        nonlocal cpu_seconds
        yield history
        events.clear()
        started = time.process_time()
        yield from batches
        cpu_seconds = time.process_time() - started

    play(timed(), Settings(), {EVENTS: events.extend})
    opened, closed = (
        {its.topic_id for its in events if its.change == change} for change in ("opened", "closed")
    )
    return Run(cpu_seconds, len(opened - closed))

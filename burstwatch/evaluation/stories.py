"""Judging events against the stories that a user has labelled."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf
from statistics import median
from typing import Annotated

from msgspec import Meta, Struct

from burstwatch.evaluation.results import Cell
from burstwatch.evaluation.scores import scores, share
from detection.errors import BurstwatchError
from detection.messages import Event, EventType
from detection.records import Post, Record
from streams.series import decode_line, numbered_lines


class Story(Struct, eq=False):
    """Threads that tell one story. A post with no thread is named by its own id."""

    board: str | int
    threads: Annotated[list[str | int], Meta(min_length=1)]
    type: EventType | None = None
    # Finding an optional story is right, and missing it is not wrong.
    optional: bool = False


class Stories:
    """Only the period from `since` to `until` is scored, as labels seldom cover a board's whole history."""

    def __init__(self, path: str, since: float = -inf, until: float = inf) -> None:
        self._since, self._until = since, until
        self._all: list[Story] = []
        self._by_thread: dict[tuple[str, str], Story] = {}
        self._started: dict[Story, float] = {}
        for place, line in numbered_lines([path]):
            self._all.append(story := decode_line(place, line, Story))
            for thread in story.threads:
                if self._by_thread.setdefault((str(story.board), str(thread)), story) is not story:
                    raise BurstwatchError(f"{place}: thread {thread!r} is already in another story")
        if not self._all:
            raise BurstwatchError(f"no stories in {path}")

    def note_posts(self, records: Iterable[Record]) -> None:
        """Learns when each story began."""
        for post in records:
            if isinstance(post, Post) and (story := self._story_at(post.board, post.thread_id or post.id)):
                self._started[story] = min(post.created_at, self._started.get(story, post.created_at))

    def unseen(self) -> int:
        """How many stories have had no post. They are not scored."""
        return len(self._all) - len(self._started)

    def check_some_seen(self) -> None:
        if not self._started:
            board, thread = next(iter(self._by_thread))
            raise BurstwatchError(f"no post is in a labelled thread, such as {thread!r} on board {board!r}")

    def has(self, kind: EventType) -> bool:
        return any(story.type == kind for story in self._started)

    def judge(self, reports: Sequence[Event], kind: EventType | None = None) -> dict[str, Cell]:
        """Scores reports, one for each topic, against all stories or those of one type.

        A report is right if it is the first of such a story. The delay runs from the story's first post.
        """
        stories = {story for story in self._started if kind in (None, story.type)}
        delays: dict[Story, float] = {}
        judged = right = 0
        for report in reports:
            story, at = self._story_of(report), report.at.timestamp()
            is_right = story in stories and story not in delays
            if story and is_right:
                delays[story] = at - self._started[story]
            if self._since <= at < self._until:
                judged, right = judged + 1, right + is_right
        wanted = [
            story
            for story in stories
            if not story.optional and self._since <= self._started[story] < self._until
        ]
        late = [delays[story] for story in wanted if story in delays]
        return {
            "reports": judged,
            **scores(share(right, judged), share(len(late), len(wanted)))._asdict(),
            "minutes_late": round(median(late) / 60) if late else None,
        }

    def judge_types(self, lives: Iterable[tuple[Event, Event]]) -> dict[str, Cell]:
        """How often a topic's last type is its story's, from the first and the last event of each."""
        pairs = [
            (story.type, last.type)
            for first, last in lives
            if (story := self._story_of(first)) and story.type
        ]
        commonest = max(Counter(wanted for wanted, _ in pairs).values(), default=0)
        return {
            "topics": len(pairs),
            "right": share(sum(wanted == given for wanted, given in pairs), len(pairs)),
            "by_guessing_the_commonest": share(commonest, len(pairs)),
        }

    def _story_at(self, board: str, thread: str) -> Story | None:
        return self._by_thread.get((board, thread))

    def _story_of(self, report: Event) -> Story | None:
        """The story with at least half of the evidence. Unlabelled posts with no thread have no say."""
        votes = Counter(
            story
            for post in report.evidence
            if (story := self._story_at(report.board, post.thread_id or post.post_id)) or post.thread_id
        )
        return next((story for story, count in votes.items() if story and 2 * count >= votes.total()), None)

"""Gathers, while a replay runs, what its tables need."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cache
from typing import Any

from burstwatch.analysis.result import COLUMNS, Result
from burstwatch.analysis.span import Span
from burstwatch.analysis.table import Table
from burstwatch.settings import Settings
from detection.kernel.memory import IS_TERM, IS_USER
from detection.messages import DeadLetter, Event
from detection.output import Output
from detection.paper.lists import Listed, ranked_list
from detection.paper.span_counts import SpanCounts
from detection.records import Forget, Post, Record
from detection.text import Splitter

Row = tuple[Any, ...]


class Tabulator:
    def __init__(self, settings: Settings, span: Span) -> None:
        self._settings = settings
        self._span = span
        self._counts: dict[str, SpanCounts] = {}
        # A splitter of its own, since the detector's would also score every post, which is slow.
        self._splitter = cache(Splitter)
        # By topic id, its posts as an ordered set; and by board and post id, the topic that has it.
        self._posts: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._topic_of: dict[tuple[str, str], str] = {}

    def took(self, records: Sequence[Record], output: Output) -> None:
        """A request to forget can only be the last of the records."""
        by_board = defaultdict(list)
        for record in records:
            if type(record) is Post:
                by_board[record.board].append(record)
        for board, posts in by_board.items():
            self._counts_of(board).add(posts)
        for joined in output.topic_posts:
            self._join(joined.board, joined.topic_id, joined.post_ids)
        if records and isinstance(request := records[-1], Forget) and request.board in self._counts:
            if request.author:
                self._counts[request.board].forget(request.author)
            else:
                del self._counts[request.board]

    def result(self, topics: list[Event], events: list[Event], skipped: list[DeadLetter]) -> Result:
        terms, users = self._lists(IS_TERM), self._lists(IS_USER)
        rows: dict[str, Iterator[Row]] = {
            "topics": (_topic_row(rank, topic) for rank, topic in enumerate(topics, 1)),
            "posts": (
                (one.topic_id, one.board, post) for one in topics for post in self._posts[one.topic_id]
            ),
            "terms": _list_rows(terms),
            "users": _list_rows(users),
            "communities": _community_rows(users),
            "power": _power_rows(topics),
            "skipped": ((letter.source, letter.position, letter.reason) for letter in skipped),
        }
        return Result(**{name: Table(COLUMNS[name], rows[name]) for name in rows}, events=events)

    def _counts_of(self, board: str) -> SpanCounts:
        if board not in self._counts:
            own = self._settings.of(board)
            self._counts[board] = SpanCounts(
                board, own, self._splitter(own.stop_words), self._span.start(board)
            )
        return self._counts[board]

    def _join(self, board: str, topic_id: str, post_ids: Sequence[str]) -> None:
        if self._settings.of(board).method == "live":
            # A post has one topic, so one that is listed again has moved.
            for post_id in post_ids:
                if earlier := self._topic_of.get((board, post_id)):
                    del self._posts[earlier][post_id]
                self._topic_of[board, post_id] = topic_id
        self._posts[topic_id].update(dict.fromkeys(post_ids))

    def _lists(self, kind: int) -> dict[str, list[Listed]]:
        since, until = self._span.since, self._span.until
        return {board: ranked_list(self._counts[board], kind, since, until) for board in sorted(self._counts)}


def _topic_row(rank: int, topic: Event) -> Row:
    power = max(topic.series.values)
    return (
        rank,
        topic.topic_id,
        topic.board,
        topic.type,
        topic.probabilities[topic.type],
        topic.headline,
        ", ".join(term.term for term in topic.terms),
        topic.started_at,
        topic.series.first_day + timedelta(topic.series.values.index(power)),
        power,
        topic.post_count,
        topic.thread_count,
        topic.author_count,
        topic.change if topic.change in ("dormant", "closed") else "open",
        topic.trigger,
        next((post.url for post in topic.evidence if post.url), None),
    )


def _power_rows(topics: list[Event]) -> Iterator[Row]:
    for topic in topics:
        for days, power in enumerate(topic.series.values):
            yield topic.topic_id, topic.board, topic.series.first_day + timedelta(days), power


def _list_rows(lists: dict[str, list[Listed]]) -> Iterator[Row]:
    for board, listed in lists.items():
        for rank, one in enumerate(listed, 1):
            yield rank, board, *one._replace(score=round(one.score, 6), dev=round(one.dev, 6))


def _community_rows(lists: dict[str, list[Listed]]) -> Iterator[Row]:
    for board, users in lists.items():
        members_of = defaultdict(list)
        for user in users:
            if user.group:
                members_of[user.group].append(user)
        for number, members in members_of.items():
            yield (
                number,
                board,
                len(members),
                sum(user.post_count for user in members),
                min(user.first_day for user in members),
                max(user.last_day for user in members),
                ", ".join(user.name for user in members),
            )

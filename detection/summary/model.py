"""A summary, as `burstwatch summary --json` prints it. Titles, excerpts and terms are strangers' text."""

from datetime import date, datetime
from math import sqrt
from typing import Literal

from msgspec import Struct

from detection.messages import Event, Mention

# Volume is unusual beyond both this factor and so many deviations of a Poisson count.
_UNUSUAL_FACTOR, _UNUSUAL_DEVIATIONS = 1.6, 4.0
# A thread of fewer people is a question and its answer, which is no news.
BUSY_AUTHORS = 3


class Thread(Struct, kw_only=True, gc=False):
    thread_id: str
    # None if its opening post is not kept. `excerpt` then has the first words of the earliest that is.
    title: str | None
    url: str | None
    post_count: int
    author_count: int
    excerpt: str | None
    opened_at: datetime | None


class Waiting(Thread, kw_only=True, gc=False):
    """A thread in which only its author has written."""

    last_post_at: datetime
    # False for what looks like an announcement.
    seeks_help: bool
    # The followed words that it has.
    terms: list[str]


class RisingTerm(Struct, gc=False):
    """Each day adds the lesser of the term's authors and threads to `count`."""

    term: str
    count: int
    usual_count: float


class TroublePost(Struct, gc=False):
    """A post that sounds like fresh trouble."""

    post_id: str
    created_at: datetime
    url: str | None
    excerpt: str


class DayCount(Struct, gc=False):
    day: date
    post_count: int


class BoardSummary(Struct, kw_only=True):
    """docs/summary.md defines the fields."""

    board: str
    since: datetime
    until: datetime
    post_count: int
    usual_post_count: float | None
    topics: list[Event]
    threads: list[Thread]
    terms: list[RisingTerm]
    mentions: list[Mention]
    unanswered: list[Waiting]
    unanswered_count: int
    new_unanswered_count: int
    author_count: int
    complaint_count: int
    usual_complaint_count: float | None
    reports: list[TroublePost]
    days: list[DayCount]
    timezone: str
    known_since: datetime | None
    last_post_at: datetime | None

    @property
    def incidents(self) -> list[Event]:
        return [topic for topic in self.topics if is_incident(topic, self.until)]

    @property
    def other_topics(self) -> list[Event]:
        return [topic for topic in self.topics if not is_incident(topic, self.until)]

    @property
    def busy_threads(self) -> list[Thread]:
        return [thread for thread in self.threads if thread.author_count >= BUSY_AUTHORS]

    @property
    def pressing(self) -> list[Waiting]:
        return [thread for thread in self.unanswered if thread.seeks_help or thread.terms]

    @property
    def is_partial(self) -> bool:
        """The board's kept posts begin after the period does."""
        return self.known_since is None or self.known_since > self.since

    @property
    def volume(self) -> Literal["high", "low", "usual"]:
        return compared(self.post_count, self.usual_post_count)

    @property
    def has_more_complaints(self) -> bool:
        return compared(self.complaint_count, self.usual_complaint_count) == "high"

    @property
    def is_dull(self) -> bool:
        """One line says it all."""
        news = self.topics, self.mentions, self.terms, self.busy_threads, self.reports
        is_waiting = any(thread.last_post_at >= self.since for thread in self.pressing)
        return not (any(news) or is_waiting or self.has_more_complaints or self.volume != "usual")


def is_incident(topic: Event, until: datetime) -> bool:
    """One that turned into an emergency only after the period was still a plain topic in it."""
    return topic.incident.opened_at < until if topic.incident else topic.type == "emergency"


def is_ongoing(topic: Event) -> bool:
    return (
        topic.incident.is_ongoing
        if topic.incident
        else topic.type == "emergency" and topic.change != "closed"
    )


def is_dismissed(topic: Event) -> bool:
    return topic.incident is not None and topic.incident.state == "dismissed"


def compared(count: int, usual: float | None) -> Literal["high", "low", "usual"]:
    if usual is None or abs(count - usual) < _UNUSUAL_DEVIATIONS * sqrt(usual + 1):
        return "usual"
    return (
        "high" if count > usual * _UNUSUAL_FACTOR else "low" if count < usual / _UNUSUAL_FACTOR else "usual"
    )


def ranked(summaries: list[BoardSummary]) -> list[BoardSummary]:
    """What matters first: incidents, followed words, unusual volume, topics, and threads that wait."""

    def rank(summary: BoardSummary) -> tuple[int | str, ...]:
        incidents = [topic for topic in summary.incidents if not is_dismissed(topic)]
        return (
            -sum(map(is_ongoing, incidents)),
            -len(incidents),
            -bool(summary.mentions),
            -(summary.volume != "usual" or summary.has_more_complaints),
            summary.is_dull,
            -len(summary.topics),
            -summary.new_unanswered_count,
            -summary.post_count,
            summary.board,
        )

    return sorted(summaries, key=rank)

"""Puts a board's summary together in two steps: it chooses posts, and then takes their heads.

A head is a post's ids, URL and title or first words. The caller need read only those of the chosen posts.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

import numpy as np

from detection.activity.days import LEAST_REPORT, Day, Head
from detection.activity.notes import COMPLAINS, TITLED
from detection.jit.keys import name_key
from detection.messages import Event, Mention, utc
from detection.records import DAY
from detection.summary.model import (
    BoardSummary,
    DayCount,
    Thread,
    TroublePost,
    Waiting,
    is_dismissed,
    is_incident,
    is_ongoing,
)
from detection.summary.period import Period
from detection.summary.posts import Posts
from detection.summary.rising import rising_terms
from detection.summary.threads import ShownThread, Threads
from detection.summary.volume import Usual

MAX_REPORTS = 3
# An earlier topic is still news on a day with this share of its peak.
_LIVELY_SHARE = 0.3


def parts_wanted(period: Period) -> dict[date, tuple[str, ...]]:
    """What `Summariser` needs of each day."""
    earlier: dict[date, tuple[str, ...]] = dict.fromkeys(period.earlier_days, ("posts", "words"))
    # If the days were stored in a zone further east, the period's last hours lie under the next one.
    return earlier | dict.fromkeys(period.days, Day._fields) | {period.last_day + timedelta(1): ("posts",)}


class Summariser:
    def __init__(
        self,
        board: str,
        period: Period,
        days: Mapping[date, Day],
        first_kept: date | None,
        mentions: Sequence[Mention],
    ) -> None:
        """`days` are those of `parts_wanted`, and `mentions` are of those days."""
        self._board, self._period, self._days, self._first_kept = board, period, days, first_kept
        self._posts = posts = Posts(days, period.until)
        self._first = posts.first_at(period.since)
        self._mentions = mentions
        self._followed: defaultdict[int, list[str]] = defaultdict(list)
        for found in self._mentions:
            self._followed[name_key(found.thread_id or found.post_id)].append(found.term)
        threads = Threads(posts, self._first)
        self._busiest = threads.busiest()
        self._unanswered = threads.waiting(self._followed)
        # Where there are threads, they say more than single posts.
        self._reports = [] if threads.has_replies else self._likeliest_reports()
        self._shown = [*map(_shown_post, self._busiest + self._unanswered.picks), *self._reports]

    @property
    def heads_wanted(self) -> set[date]:
        return self._posts.days_of(self._shown)

    @property
    def untitled(self) -> list[int]:
        """The keys of busy threads whose titles are older than its days."""
        return [pick.key for pick in self._busiest if pick.titled < 0]

    def summary(
        self, days: Mapping[date, Day], old_titles: Mapping[int, Head], events: Sequence[Event], timezone: str
    ) -> BoardSummary:
        """`days` have the `heads_wanted`."""
        period, posts, first = self._period, self._posts, self._first
        heads = posts.heads(self._shown, days)
        # A board's first day is seldom whole.
        first_whole_day = (self._first_kept or period.first_day) + timedelta(1)
        usual, complaints = Usual(period, first_whole_day), posts.at[posts.flags & COMPLAINS > 0]
        known = [day for day in period.earlier_days if day >= first_whole_day]
        starts = [period.since, *map(period.start, period.days[1:]), period.until]
        authors, word_days = posts.author[first:], period.word_days
        words_until = min(period.until, period.start(word_days[-1] + timedelta(1)))
        return BoardSummary(
            board=self._board,
            since=utc(period.since),
            until=utc(period.until),
            post_count=len(posts.at) - first,
            usual_post_count=usual.count(posts.at),
            topics=_topics(events, period),
            threads=[
                Thread(**self._thread(pick, heads[_shown_post(pick)], old_titles.get(pick.key)))
                for pick in self._busiest
                if _shown_post(pick) in heads
            ],
            terms=rising_terms(
                [self._days[day] for day in word_days],
                [self._days[day] for day in known],
                (words_until - period.start(period.first_day)) / DAY,
            ),
            mentions=sorted(
                (found for found in self._mentions if found.created_at.timestamp() >= period.since),
                key=lambda found: (found.created_at, found.post_id, found.term),
            ),
            unanswered=[
                Waiting(
                    **self._thread(pick, heads[_shown_post(pick)], None),
                    last_post_at=utc(posts.at[pick.last].item()),
                    seeks_help=pick.seeks_help,
                    terms=sorted(set(self._followed.get(pick.key, ()))),
                )
                for pick in self._unanswered.picks
                if _shown_post(pick) in heads
            ],
            unanswered_count=self._unanswered.length,
            new_unanswered_count=self._unanswered.new,
            author_count=len(set(authors.tolist()) - {0}),
            complaint_count=int(np.count_nonzero(complaints >= period.since)),
            usual_complaint_count=usual.count(complaints),
            reports=[
                TroublePost(head.post_id, utc(posts.at[number].item()), head.url or None, head.text)
                for number in self._reports
                if (head := heads.get(number))
            ],
            days=list(
                map(
                    DayCount, period.days, np.diff(posts.at.searchsorted(np.array(starts, np.int64))).tolist()
                )
            ),
            timezone=timezone,
            known_since=utc(period.start(self._first_kept)) if self._first_kept else None,
            last_post_at=utc(posts.at[-1].item()) if len(posts.at) else None,
        )

    def _likeliest_reports(self) -> list[int]:
        posts, first = self._posts, self._first
        found = first + np.flatnonzero((posts.report[first:] >= LEAST_REPORT) & posts.has_head[first:])
        return found[np.argsort(~posts.report[found], kind="stable")[:MAX_REPORTS]].tolist()  # type: ignore[no-any-return]

    def _thread(self, pick: ShownThread, head: Head, old_title: Head | None) -> dict[str, Any]:
        head, is_titled = old_title or head, old_title or pick.titled >= 0
        return {
            "thread_id": head.thread_id or head.post_id,
            "title": head.text if is_titled else None,
            "url": head.url or None,
            "post_count": pick.post_count,
            "author_count": pick.author_count,
            "excerpt": None if is_titled else head.text,
            "opened_at": utc(self._posts.at[pick.first].item()) if pick.has_opening else None,
        }


def title_posts(posts: Posts, threads: Sequence[int]) -> dict[int, int]:
    """By the key of each of these threads that has one, the number of its first titled post."""
    is_wanted = (posts.flags & TITLED > 0) & np.isin(posts.thread, np.array(threads, np.uint64))
    return {int(posts.thread[number]): number for number in reversed(np.flatnonzero(is_wanted).tolist())}


def _shown_post(pick: ShownThread) -> int:
    return pick.titled if pick.titled >= 0 else pick.first


def _topics(events: Sequence[Event], period: Period) -> list[Event]:
    """Incidents, then other topics. Of either, those that began in the period lead, strongest first."""
    since, until = utc(period.since), utc(period.until)

    def powers(event: Event) -> list[float]:
        first, last = ((day - event.series.first_day).days for day in (period.first_day, period.last_day))
        return event.series.values[max(first, 0) : max(last + 1, 0)]

    def is_news(event: Event) -> bool:
        if event.started_at >= since:
            return True
        if incident := event.incident:
            ends = [step.at for step in incident.steps if step.kind in ("resolved", "dismissed")]
            if incident.opened_at < until and (incident.is_ongoing or max(ends, default=since) >= since):
                return True
        return max(powers(event), default=0) > _LIVELY_SHARE * max(event.series.values, default=0)

    def rank(event: Event) -> tuple[bool, bool, bool, bool, float, str]:
        kind = not is_incident(event, until), is_dismissed(event), not is_ongoing(event)
        return *kind, event.started_at < since, -sum(powers(event)), event.topic_id

    return sorted((event for event in events if event.started_at < until and is_news(event)), key=rank)

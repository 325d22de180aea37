"""What one destination is told, and when. Pure: events and the time go in, and notifications come out.

A topic is news when it opens or changes its type. A fresh emergency pages, once; if its story has just
paged, it waits for a follow-up instead. All other news waits for the digest. An event that is taken twice
counts once.
"""

import math
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

from agents.notifier.freshness import Freshness
from agents.notifier.settings import NotifySettings
from detection.messages import EVENT_TYPES, Event
from detection.records import DAY, HOUR
from streams.sinks import wording
from streams.sinks.notification import Brief, Notification

PAGE_WITHIN = HOUR
DIGEST_WITHIN = DAY
# An emergency that was too old to page still does if, within that day, it grows by this factor.
FLARE_UP = 2
# Topics are one story if the second comes this soon and their terms are this alike.
STORY_SECONDS = 3 * HOUR
STORY_LIKENESS = 0.5
# A follow-up goes once no board has joined for a while, or when its first has waited long enough.
FOLLOW_UP_QUIET = 600.0
FOLLOW_UP_LATEST = 1800.0
DIGEST_TOPICS = 20
MAX_WAITING = 1000
# Longer than a topic lives.
REMEMBER_PAGED = 45 * DAY
BRIEF_TERMS = 5
BRIEF_LINKS = 3


class Story(Struct):
    first: Brief
    paged_at: float
    # Those that wait for the follow-up.
    others: dict[str, Brief] = {}
    first_joined_at: float = 0.0
    last_joined_at: float = 0.0

    @property
    def follow_up_at(self) -> float:
        at = min(self.last_joined_at + FOLLOW_UP_QUIET, self.first_joined_at + FOLLOW_UP_LATEST)
        return at if self.others else math.inf

    @property
    def due_at(self) -> float:
        """For its follow-up or else to be dropped, since it quotes a post that may have been forgotten."""
        return self.follow_up_at if self.others else self.paged_at + STORY_SECONDS


class Memory(Struct):
    """What is stored for a destination. Each dictionary is by topic id."""

    paged: dict[str, float] = {}
    # The version and the time of the last news.
    noted: dict[str, tuple[int, float]] = {}
    # The posts that an emergency had at its last event that was too old to page.
    missed: dict[str, int] = {}
    stories: list[Story] = []
    digest: dict[str, Brief] = {}
    digest_since: float = 0.0


class Desk:
    def __init__(self, destination: str, settings: NotifySettings, timezone: str, memory: Memory) -> None:
        self.memory = memory
        self._destination = destination
        self._settings = settings
        self._zone = ZoneInfo(timezone)

    @property
    def next_due(self) -> float:
        return min([self._digest_due(), *(story.due_at for story in self.memory.stories)])

    def take(
        self, event: Event, now: float, fresh: Freshness | None = None, *, told_before: bool = False
    ) -> Notification | None:
        """Without `fresh`, the news is as old as the event.

        `told_before` is for an event that was dealt with by a memory that has since been lost.
        """
        memory, topic_id, at = self.memory, event.topic_id, event.at.timestamp()
        fresh = fresh or Freshness(at, now - at)
        if fresh.age > DIGEST_WITHIN and not told_before:
            return None
        topic = brief(event, self._settings.page_url)
        self._refresh(topic)
        if topic_id in memory.paged or event.version <= memory.noted.get(topic_id, (0, 0.0))[0]:
            return None
        is_news = event.change == "opened" or event.relabel is not None
        if not (is_news or topic_id in memory.missed) or not self._is_wanted(topic):
            return None
        if is_news:
            memory.noted[topic_id] = event.version, fresh.since
        if told_before:
            if event.type == "emergency":
                memory.paged[topic_id] = at
            return None
        if event.type == "emergency":
            if fresh.age > PAGE_WITHIN:
                memory.missed[topic_id] = event.post_count
            elif is_news or event.post_count >= FLARE_UP * memory.missed[topic_id]:
                return self._page(topic, now, fresh.delay)
        if is_news:
            self._keep_for_digest(topic, now)
        return None

    def release(self, now: float) -> list[Notification]:
        """The follow-ups and the digest that are due."""
        memory, due = self.memory, []
        for story in memory.stories:
            if story.follow_up_at <= now:
                if others := list(filter(self._is_wanted, story.others.values())):
                    due.append(wording.follow_up(story.first, others))
                story.others = {}
        if (digest_due := self._digest_due()) <= now:
            if topics := sorted(filter(self._is_wanted, memory.digest.values()), key=_rank):
                shown = topics[:DIGEST_TOPICS]
                due.append(wording.digest_of(shown, len(topics) - len(shown), digest_due))
            memory.digest = {}
        self._forget(now)
        return due

    def _is_wanted(self, topic: Brief) -> bool:
        return self._settings.is_wanted(topic, self._destination)

    def _refresh(self, topic: Brief) -> None:
        """What waits goes out in its latest state. A follow-up stays an emergency, to keep its route."""
        waiting = [story.others for story in self.memory.stories if topic.type == "emergency"]
        for topics in self.memory.digest, *waiting:
            if topic.topic_id in topics and topics[topic.topic_id].at <= topic.at:
                topics[topic.topic_id] = topic

    def _page(self, topic: Brief, now: float, delay: float) -> Notification | None:
        memory = self.memory
        memory.paged[topic.topic_id] = now
        memory.digest.pop(topic.topic_id, None)
        for story in memory.stories:
            if now - story.paged_at <= STORY_SECONDS and likeness(story.first, topic) >= STORY_LIKENESS:
                story.first_joined_at = story.first_joined_at if story.others else now
                story.last_joined_at = now
                story.others[topic.topic_id] = topic
                return None
        memory.stories.append(Story(topic, now))
        return wording.emergency(topic, delay)

    def _keep_for_digest(self, topic: Brief, now: float) -> None:
        memory = self.memory
        if self._settings.digest_at and self._settings.takes_digests(self._destination):
            memory.digest_since = memory.digest_since if memory.digest else now
            memory.digest[topic.topic_id] = topic
            if len(memory.digest) > MAX_WAITING:
                del memory.digest[max(memory.digest.values(), key=_rank).topic_id]

    def _digest_due(self) -> float:
        if not self.memory.digest:
            return math.inf
        since = self.memory.digest_since
        day = datetime.fromtimestamp(since, self._zone).date()
        times = (
            datetime.combine(day + timedelta(days), time.fromisoformat(clock), self._zone).timestamp()
            for days in (0, 1)
            for clock in self._settings.digest_at
        )
        return min((at for at in times if at > since), default=math.inf)

    def _forget(self, now: float) -> None:
        memory = self.memory
        memory.paged = {key: at for key, at in memory.paged.items() if now - at <= REMEMBER_PAGED}
        memory.noted = {key: news for key, news in memory.noted.items() if now - news[1] <= DIGEST_WITHIN}
        memory.missed = {key: posts for key, posts in memory.missed.items() if key in memory.noted}
        memory.stories = [s for s in memory.stories if s.others or now < s.due_at]


def brief(event: Event, page_url: str | None) -> Brief:
    links: dict[str, str] = {}
    for post in event.evidence:
        if link := wording.safe_link(post.url):
            links.setdefault(post.thread_id or link, link)
    return Brief(
        topic_id=event.topic_id,
        board=event.board,
        type=event.type,
        at=event.at,
        started_at=event.started_at,
        warming_up=event.warming_up,
        headline=event.headline,
        terms=event.terms[:BRIEF_TERMS],
        post_count=event.post_count,
        thread_count=event.thread_count,
        author_count=event.author_count,
        why=event.why,
        links=list(links.values())[:BRIEF_LINKS],
        url=page_url and wording.safe_link(f"{page_url.rstrip('/')}/#topic={event.topic_id}"),
    )


def likeness(one: Brief, other: Brief) -> float:
    """The cosine between the words of their terms, weighted by score."""
    ours, theirs = _weights(one), _weights(other)
    lengths = math.hypot(*ours.values()) * math.hypot(*theirs.values())
    return sum(weight * theirs.get(word, 0.0) for word, weight in ours.items()) / lengths if lengths else 0.0


def _weights(topic: Brief) -> dict[str, float]:
    return {word: term.score for term in reversed(topic.terms) for word in term.term.casefold().split()}


def _rank(topic: Brief) -> tuple[int, int]:
    return EVENT_TYPES.index(topic.type), -topic.post_count

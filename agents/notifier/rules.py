"""What one destination is told, and when. Pure: events and the time go in, and notifications come out.

A topic is news when it opens or changes its type. A fresh emergency pages, once; if its incident has just
paged, it waits for a follow-up instead, and if it is muted, for the mute's end. `paged_incident` tells what
becomes of it. All other news waits for the digest. An event that is taken twice counts once.
"""

import math
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from agents.notifier.freshness import Freshness
from agents.notifier.paged_incident import REMEMBER_PAGED, Member, PagedIncident, member_of
from agents.notifier.schedule import Covered
from agents.notifier.settings import NotifySettings
from detection.incidents.grouping import is_one_incident
from detection.incidents.mutes import covers
from detection.messages import EVENT_TYPES, Event, EventType, utc
from detection.records import DAY, HOUR, Mute
from streams.sinks import wording
from streams.sinks.notification import Brief, Notification

MEMORIES = "notifier:memory"
PAGE_WITHIN = HOUR
DIGEST_WITHIN = DAY
# An emergency that was too old to page still does if, within that day, it grows by this factor.
FLARE_UP = 2
# While a page waits for a mute to end or be lifted, the mutes are read this often.
MUTES_SECONDS = 5.0
MAX_WAITING = 1000
BRIEF_TERMS = 5
BRIEF_LINKS = 3


class DestinationMemory(Struct):
    """What is stored for a destination. Each dictionary is by topic id."""

    paged: dict[str, float] = {}
    # The version and the time of the last news.
    noted: dict[str, tuple[int, float]] = {}
    # The posts that an emergency had at its last event that was too old to page.
    missed: dict[str, int] = {}
    # Open incidents that will page if their mutes end first.
    muted: dict[str, Member] = {}
    incidents: list[PagedIncident] = field(default_factory=list, name="stories")
    digest: dict[str, Brief] = {}
    covered: Covered | None = None


class Rules:
    """Applies the rules for one destination, and changes its memory in place."""

    def __init__(
        self,
        destination: str,
        settings: NotifySettings,
        memory: DestinationMemory,
        mutes: Sequence[Mute] = (),
    ) -> None:
        """`mutes` are those that hold now, beside the ones in the settings."""
        self.memory = memory
        self._destination = destination
        self._settings = settings
        self._mutes = [*settings.mutes, *mutes]
        self._released_at = 0.0

    @property
    def next_due(self) -> float:
        memory = self.memory
        is_waiting = memory.muted or any(incident.is_suppressed for incident in memory.incidents)
        unmuted_at = self._released_at + MUTES_SECONDS if is_waiting else math.inf
        return min([unmuted_at, *(incident.due_at for incident in memory.incidents)])

    def take(
        self, event: Event, now: float, fresh: Freshness | None = None, *, told_before: bool = False
    ) -> Notification | None:
        """Without `fresh`, the news is as old as the event.

        `told_before` is for an event that was dealt with by a memory that has since been lost.
        """
        memory, at = self.memory, event.at.timestamp()
        fresh = fresh or Freshness(at, now - at)
        member = member_of(event, brief(event, self._settings.page_url), fresh.age <= PAGE_WITHIN)
        self._refresh(member)
        if incident := next(
            (incident for incident in memory.incidents if event.topic_id in incident.members), None
        ):
            sent = incident.follow(member, self._is_muted)
            return None if told_before else sent
        if event.version <= memory.noted.get(event.topic_id, (0, 0.0))[0]:
            return None
        if told_before:
            self._recall(event, member, fresh)
            return None
        return self._take_news(event, member, now, fresh) if fresh.age <= DIGEST_WITHIN else None

    def release(self, now: float) -> list[Notification]:
        """What is due: pages whose mutes have ended, and follow-ups."""
        memory, self._released_at = self.memory, now
        self._forget(now)
        due = [self._page(member, now) for member in list(memory.muted.values())]
        for incident in memory.incidents:
            due += incident.release(now, self._is_muted)
        self._drop_incidents(now)
        return [notification for notification in due if notification]

    def _take_news(self, event: Event, member: Member, now: float, fresh: Freshness) -> Notification | None:
        """Pages, or keeps for the digest, a topic that is in no incident that has paged."""
        memory, topic_id = self.memory, event.topic_id
        if member.state == "open" and _has_flared_up(event):
            return self._page(member, now, fresh.delay) if fresh.age <= PAGE_WITHIN else None
        if topic_id in memory.paged or not self._is_routed(event.board, event.type):
            return None
        if is_news := _is_news(event):
            memory.noted[topic_id] = event.version, fresh.since
        if event.type == "emergency" and member.state == "open" and (is_news or topic_id in memory.missed):
            if fresh.age > PAGE_WITHIN:
                memory.missed[topic_id] = event.post_count
            elif is_news or event.post_count >= FLARE_UP * memory.missed[topic_id]:
                return self._page(member, now, fresh.delay)
        if is_news and not self._is_muted(member.topic):
            self._keep_for_digest(member.topic)
        return None

    def _recall(self, event: Event, member: Member, fresh: Freshness) -> None:
        """An emergency is taken to have paged, so that its all-clear still goes out."""
        if _is_news(event):
            self.memory.noted[event.topic_id] = event.version, fresh.since
            if event.type == "emergency" and event.topic_id not in self.memory.paged:
                self._page(member, event.at.timestamp())
                for incident in self.memory.incidents:
                    incident.others.pop(event.topic_id, None)

    def _is_routed(self, board: str, kind: EventType) -> bool:
        return self._settings.is_routed(board, kind, self._destination)

    def _is_muted(self, topic: Brief) -> bool:
        return any(covers(mute, topic) for mute in self._mutes)

    def _refresh(self, member: Member) -> None:
        """Updates a topic that waits for the digest or for a mute's end. Only an open one may still page."""
        memory, topic = self.memory, member.topic
        if topic.topic_id in memory.digest and memory.digest[topic.topic_id].at <= topic.at:
            memory.digest[topic.topic_id] = topic
        if topic.topic_id in memory.muted and memory.muted[topic.topic_id].version < member.version:
            memory.muted[topic.topic_id] = member
            if member.state != "open":
                del memory.muted[topic.topic_id]

    def _page(self, member: Member, now: float, delay: float = 0.0) -> Notification | None:
        memory, topic = self.memory, member.topic
        memory.muted.pop(topic.topic_id, None)
        if not self._is_routed(topic.board, "emergency"):
            return None
        if self._is_muted(topic):
            if len(memory.muted) < MAX_WAITING:
                memory.muted[topic.topic_id] = member
            return None
        memory.paged[topic.topic_id] = now
        memory.digest.pop(topic.topic_id, None)
        for incident in memory.incidents:
            if incident.opening and is_one_incident(incident.opening, member.opening):
                return incident.join(member, now)
        memory.incidents.append(incident := PagedIncident.of(member, now))
        return replace(wording.emergency(topic, delay), incident=incident.next_alert())

    def _keep_for_digest(self, topic: Brief) -> None:
        memory = self.memory
        if self._settings.digest_at and self._settings.takes_digests(self._destination):
            memory.digest[topic.topic_id] = topic
            if len(memory.digest) > MAX_WAITING:
                del memory.digest[max(memory.digest.values(), key=rank).topic_id]

    def _forget(self, now: float) -> None:
        memory = self.memory
        memory.paged = {key: at for key, at in memory.paged.items() if now - at <= REMEMBER_PAGED}
        memory.noted = {key: news for key, news in memory.noted.items() if now - news[1] <= DIGEST_WITHIN}
        memory.missed = {key: posts for key, posts in memory.missed.items() if key in memory.noted}
        oldest = utc(max(now - REMEMBER_PAGED, 0))
        memory.muted = {key: member for key, member in memory.muted.items() if member.topic.at >= oldest}

    def _drop_incidents(self, now: float) -> None:
        """They quote posts, so they go once they are done. Their versions stay, in case events are reread."""
        memory = self.memory
        for incident in memory.incidents:
            if incident.is_done(now) and now < incident.ends_at:
                memory.noted |= {key: (member.version, now) for key, member in incident.members.items()}
        memory.incidents = [incident for incident in memory.incidents if not incident.is_done(now)]


def _is_news(event: Event) -> bool:
    return event.change == "opened" or event.relabel is not None


def _has_flared_up(event: Event) -> bool:
    """Its incident has just come back or grown, which is news also to whoever missed its start."""
    step = event.incident.steps[-1] if event.incident else None
    return bool(step and step.kind in ("reopened", "escalated") and step.at >= event.at)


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


def rank(topic: Brief) -> tuple[int, int]:
    return EVENT_TYPES.index(topic.type), -topic.post_count

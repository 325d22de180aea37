"""Every metric. They are updated per batch, and no label can take more than a bounded set of values."""

import hmac
import time
from collections import Counter as Tally
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from hashlib import pbkdf2_hmac
from heapq import nlargest
from itertools import permutations, product
from typing import get_args

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.registry import Collector

from agents.notifier.paged_incident import PagedIncident
from detection.messages import EVENT_TYPES, Event, TopicTerm
from streams.broker import Messages
from streams.sinks.notification import Kind
from streams.topics import DEAD_LETTERS, EVENTS, TERMS

TOP_TOPICS = 20
TOP_TERMS = 5
TOP_INCIDENTS = 200
# Further boards are counted together, under the board "".
NAMED_BOARDS = 100
MAX_LABEL_LENGTH = 120
REASONS = (
    *("not_json", "bad_field", "bad_date", "future", "too_old", "too_large", "too_many_boards"),
    *("bad_message", "bad_batch", "offset_lost"),
)
SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)

disable_created_metrics()  # type: ignore[no-untyped-call]

posts = Counter("burstwatch_posts", "Posts read in their home partition")
forwarded_posts = Counter("burstwatch_forwarded_posts", "Posts found elsewhere and sent to their home")
duplicate_posts = Counter("burstwatch_duplicate_posts", "Posts dropped because their id was known")
late_posts = Counter("burstwatch_late_posts", "Posts that came so late that they were taken as history")
dead_letters = Counter("burstwatch_dead_letters", "Records set aside", ["reason"])
evictions = Counter("burstwatch_evictions", "Things dropped to keep a board within its bounds")

bursty_terms = Counter("burstwatch_bursty_terms", "Bursty terms opened", ["kind"])
events = Counter("burstwatch_events", "Events published", ["type", "change"])
relabels = Counter("burstwatch_relabels", "Changes of an event's type", ["previous", "type"])
emergencies = Counter("burstwatch_emergencies", "Topics that opened as an emergency, or became one")
open_topics = Gauge("burstwatch_open_topics", "Topics neither dormant nor closed", ["board", "type"])
TOPIC_LABELS = ["board", "topic_id", "type", "terms"]
topic_power = Gauge("burstwatch_topic_power", "Today's outbreak power of the top topics", TOPIC_LABELS)
topic_started = Gauge("burstwatch_topic_started_timestamp_seconds", "Start of the top topics", TOPIC_LABELS)
emergency_since = Gauge(
    "burstwatch_emergency_timestamp_seconds",
    "When the newest open emergencies became one, in event time",
    ["board", "topic_id", "terms"],
)
incident_ongoing = Gauge(
    "burstwatch_incident_ongoing",
    "1 from an incident's page until its end, and then 0",
    ["board", "topic_id", "terms"],
)

consumer_lag = Gauge("burstwatch_consumer_lag", "Records still to be read", ["agent", "partition"])
stalled_partitions = Gauge("burstwatch_stalled_partitions", "Partitions that cannot go on", ["agent"])
post_to_event_seconds = Histogram(
    "burstwatch_post_to_event_seconds",
    "From the arrival of the oldest post in a batch to the publishing of each of its events",
    buckets=SECONDS,
)
checkpoint_seconds = Histogram(
    "burstwatch_checkpoint_seconds", "Time to checkpoint one partition", ["agent"], buckets=SECONDS
)
boards = Gauge("burstwatch_boards", "Boards that this process holds")
state_bytes = Gauge("burstwatch_state_bytes", "Derived state and recent records of those boards")
failures = Counter("burstwatch_failures", "Store calls that failed, and partitions lost", ["cause"])

source_posts = Counter("burstwatch_source_posts", "Posts fetched from a live source", ["source"])
source_failures = Counter("burstwatch_source_failures", "Polls that failed", ["source"])
source_fresh = Gauge("burstwatch_source_fresh_timestamp_seconds", "Last complete poll", ["source"])
source_newest_post = Gauge("burstwatch_source_newest_post_timestamp_seconds", "Its newest post", ["source"])
source_throttles = Counter("burstwatch_source_throttles", "Polls that were told to slow down", ["source"])
source_gaps = Counter("burstwatch_source_gaps", "Times that posts may have been missed", ["source"])
board_silent = Gauge(
    "burstwatch_board_silent_timestamp_seconds", "The last post of a busy board that is silent", ["board"]
)
notifications = Counter("burstwatch_notifications", "Attempts to deliver a message", ["kind", "outcome"])

# A series that starts at its first increment would hide that increment from Prometheus's `increase`.
for reason in REASONS:
    dead_letters.labels(reason)
for cause in "store", "conflict":
    failures.labels(cause)
for outcome in "sent", "failed", "dropped":
    for notification in get_args(Kind):
        notifications.labels(notification, outcome)
for segment in "daily", "excess":
    bursty_terms.labels(segment)
for labels in product(EVENT_TYPES, ("opened", "updated", "dormant", "closed")):
    events.labels(*labels)
for labels in permutations(EVENT_TYPES, 2):
    relabels.labels(*labels)


def count_published(outgoing: Messages, caused_at: float) -> None:
    reasons = Tally(letter.reason.partition(":")[0] for letter in outgoing.get(DEAD_LETTERS, ()))
    for reason, count in reasons.items():
        dead_letters.labels(reason).inc(count)
    for kind, count in Tally(
        term.kind for term in outgoing.get(TERMS, ()) if term.change == "opened"
    ).items():
        bursty_terms.labels(kind).inc(count)
    for event in outgoing.get(EVENTS, ()):
        post_to_event_seconds.observe(time.time() - caused_at)
        events.labels(event.type, event.change).inc()
        if event.relabel:
            relabels.labels(event.relabel.previous, event.type).inc()
        if event.type == "emergency" and (event.relabel or event.change == "opened"):
            emergencies.inc()


def show_topics(live: Collection[tuple[Event, datetime]]) -> None:
    """Replaces the gauges of topics, each given with the time at which it took its type.

    Emergencies rank first, then today's power.
    """
    for gauge in open_topics, topic_power, topic_started, emergency_since:
        gauge.clear()
    awake = [event for event, _ in live if event.change != "dormant"]
    named = dict(Tally(event.board for event in awake).most_common(NAMED_BOARDS))
    for kind in EVENT_TYPES:
        open_topics.labels("", kind)
    for event in awake:
        open_topics.labels(event.board[:MAX_LABEL_LENGTH] if event.board in named else "", event.type).inc()
    awake.sort(key=lambda event: (event.type == "emergency", event.series.values[-1:]), reverse=True)
    for event in awake[:TOP_TOPICS]:
        labels = event.board[:MAX_LABEL_LENGTH], event.topic_id, event.type, _terms(event.terms)
        topic_power.labels(*labels).set(sum(event.series.values[-1:]))
        topic_started.labels(*labels).set(event.started_at.timestamp())
    alarms = [
        (event, since) for event, since in live if event.type == "emergency" and event.change != "dormant"
    ]
    for event, since in nlargest(TOP_TOPICS, alarms, key=lambda alarm: alarm[1]):
        emergency_since.labels(event.board[:MAX_LABEL_LENGTH], event.topic_id, _terms(event.terms)).set(
            since.timestamp()
        )


def show_incidents(incidents: Collection[PagedIncident]) -> None:
    """Each keeps the terms that it opened with, so that its end replaces the very series that fired."""
    incident_ongoing.clear()
    for incident in nlargest(
        TOP_INCIDENTS, incidents, key=lambda incident: (incident.is_ongoing, incident.paged_at)
    ):
        if incident.opening:
            labels = (
                incident.first.board[:MAX_LABEL_LENGTH],
                incident.first.topic_id,
                _terms(incident.opening.terms),
            )
            incident_ongoing.labels(*labels).set(incident.is_ongoing)


def show_silences(last_posts: Mapping[str, float]) -> None:
    board_silent.clear()
    for board in nlargest(NAMED_BOARDS, last_posts, key=last_posts.__getitem__):
        board_silent.labels(board[:MAX_LABEL_LENGTH]).set(last_posts[board])


class Anonymised(Collector):
    """All metrics, without terms and with codes for the names of boards and sources."""

    def __init__(self, secret: str) -> None:
        # Slow to make, since whoever knows a board's name could try out tokens against its code.
        self._key = pbkdf2_hmac("sha256", secret.encode(), b"burstwatch metrics", 200_000)

    def collect(self) -> Iterator[Metric]:
        for family in REGISTRY.collect():
            family.samples = [
                sample._replace(labels=self._hidden(sample.labels)) for sample in family.samples
            ]
            yield family

    def _hidden(self, labels: dict[str, str]) -> dict[str, str]:
        return {
            name: hmac.digest(self._key, value.encode(), "sha256")[:6].hex()
            if value and name in ("board", "source")
            else value
            for name, value in labels.items()
            if name != "terms"
        }


def _terms(terms: list[TopicTerm]) -> str:
    return ", ".join(term.term for term in terms[:TOP_TERMS])[:MAX_LABEL_LENGTH]

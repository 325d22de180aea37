"""Notifications in words.

Chat services find mentions and markup even in plain text, each by its own rules. So in what strangers
wrote, every sign that any of them acts on is replaced by one that looks like it.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from urllib.parse import quote

from msgspec.structs import replace

from detection.messages import Step
from detection.records import HOUR, MAX_NOTE_LENGTH
from detection.summary.wording import counted
from streams.formats.names import digest
from streams.sinks.notification import Alert, Brief, Kind, Notification

SHOWN_TERMS = 3
SHOWN_BOARDS = 3
MAX_WORDS_LENGTH = 200

_HEADINGS: dict[Kind, str] = {
    "emergency": "Emergency again",
    "escalated": "Still growing",
    "acknowledged": "Acknowledged",
    "muted": "Muted",
    "unmuted": "No longer muted",
    "dismissed": "False alarm",
    "resolved": "All clear",
}
_CAUSES = {
    ("reopened", "reports"): "Reports have come back.",
    ("escalated", "reports"): "It has grown far beyond the first alert, and nobody has acknowledged it.",
    ("resolved", "quiet"): "The reports have stopped.",
    ("resolved", "fixed"): "People say that it is fixed.",
    ("resolved", "closed"): "Its topic has closed.",
}

_LOOK_ALIKES = str.maketrans("@<>[]*`~|\\_&:", "＠‹›［］∗ˋ∼∣⧵ˍ＆꞉")
# An underscore, an ampersand and a colon are harmless except at a word's edge, in an entity and in a link.
_ACTIVE = re.compile(r"[@<>\[\]*`~|\\]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|:(?=//)")


def inert(words: str, most: int = MAX_WORDS_LENGTH) -> str:
    """On one line, and unable to mention anyone, to be markup or to move a terminal's cursor."""
    printable = "".join(sign if sign.isprintable() else " " for sign in words[:most])
    return _ACTIVE.sub(lambda match: match[0].translate(_LOOK_ALIKES), printable)


def safe_link(url: str | None) -> str | None:
    return quote(url, safe=":/?#=&%+,") if url and url.startswith(("http://", "https://")) else None


def emergency(topic: Brief, delay_seconds: float = 0.0) -> Notification:
    lines = [f"{_size(topic)} {_since([topic])}.", *filter(None, [inert(topic.why, MAX_NOTE_LENGTH)])]
    if terms := topic.terms[:SHOWN_TERMS]:
        uses = (f"{inert(term.term)} {term.observed:.0f} (usually {term.expected:.1f})" for term in terms)
        lines.append(f"Uses in a day: {', '.join(uses)}.")
    if delay_seconds > HOUR:
        lines.append(f"Its posts arrived {_duration(delay_seconds)} late.")
    if topic.warming_up:
        lines.append("The board has little history yet, so its usual level is a guess.")
    return Notification(
        id=digest("emergency", topic.topic_id),
        kind="emergency",
        title=f"Emergency on {inert(topic.board)}: {inert(topic.headline)}",
        text="\n".join([*lines, *topic.links, _address(topic)]),
        topics=[topic],
    )


def follow_up(first: Brief, others: list[Brief]) -> Notification:
    boards = list(dict.fromkeys(topic.board for topic in others))
    where = inert(boards[0]) if len(boards) == 1 else f"{len(boards)} boards"
    return Notification(
        id=digest("follow-up", others[0].topic_id),
        kind="follow-up",
        title=f"Also on {where}: {inert(first.headline)}",
        text=_listed(others),
        topics=others,
    )


def step_of(alert: Alert, kind: Kind, step: Step, topics: list[Brief]) -> Notification:
    """What has become of an incident since its page. `topics` are its own, the first one first."""
    first, more = topics[0], len(alert.boards) - SHOWN_BOARDS
    where = ", ".join(map(inert, alert.boards[:SHOWN_BOARDS])) + (f" and {more} more" if more > 0 else "")
    lines = [_what_happened(step)]
    if step.note:
        lines.append(f"Note: {inert(step.note, MAX_NOTE_LENGTH)}")
    if len(topics) > 1:
        posts = counted(sum(topic.post_count for topic in topics), "post")
        lines.append(f"{posts} on {counted(len(alert.boards), 'board')} {_since(topics)}.")
    else:
        lines.append(f"{_size(first)} {_since(topics)}.")
    links = first.links if kind in ("emergency", "escalated") else []
    return Notification(
        id=digest(kind, alert.id, alert.number),
        kind=kind,
        title=f"{_HEADINGS[kind]} on {where}: {inert(first.headline)}".removesuffix(": "),
        text="\n".join([*lines, *links, _address(first)]),
        topics=topics,
        incident=alert,
    )


def digest_of(topics: list[Brief], left_out: int, occasion: object) -> Notification:
    return Notification(
        id=digest("digest", occasion),
        kind="digest",
        title=f"Digest: {counted(len(topics) + left_out, 'topic')}",
        text=_listed(topics) + (f"\n\nAnd {left_out} more." if left_out else ""),
        topics=topics,
    )


def overdue(page: Notification) -> Notification:
    """A page that could not be delivered in time, as a digest that wakes nobody."""
    return replace(page, kind="digest", title=f"Earlier: {page.title}")


def dead_source(name: str, since: float, minutes: float, error: str | None) -> Notification:
    return Notification(
        id=digest("source", name, since),
        kind="source",
        title=f"No news from {inert(name)} for {minutes:.0f} minutes",
        text=f"Its boards are not being watched. The last poll: {inert(error or 'unfinished')}.",
    )


def silent_board(board: str, last_post_at: float, now: float) -> Notification:
    return Notification(
        id=digest("silence", board, last_post_at),
        kind="source",
        title=f"No post on {inert(board)} since {_time(datetime.fromtimestamp(last_post_at, UTC))}",
        text=f"That is {(now - last_post_at) / HOUR:.1f} hours, far beyond its usual gaps. "
        "People may be unable to post, or their posts may not be arriving.",
    )


def trial(now: float) -> Notification:
    return Notification(
        id=digest("test", now), kind="test", title="A test from burstwatch", text="Notifications will arrive."
    )


def _what_happened(step: Step) -> str:
    if step.cause != "person":
        return _CAUSES.get((step.kind, step.cause), f"It is {step.kind}.")
    who = f" by {inert(step.by)}" if step.by else ""
    until = f", until {_time(step.until)}" if step.until else ""
    return f"{step.kind.capitalize()}{who} on {_time(step.at)}{until}."


def _address(topic: Brief) -> str:
    return topic.url or f"Topic {inert(topic.topic_id)}"


def _since(topics: Sequence[Brief]) -> str:
    return f"since {_time(min(topic.started_at for topic in topics))}"


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%d %b %H:%M} UTC"


def _listed(topics: Sequence[Brief]) -> str:
    entries = []
    for topic in topics:
        lines = [f"{topic.type.capitalize()} on {inert(topic.board)}: {inert(topic.headline)}", _size(topic)]
        entries.append("\n".join(lines + ([topic.url] if topic.url else topic.links[:1])))
    return "\n\n".join(entries)


def _size(topic: Brief) -> str:
    people = f" by {counted(topic.author_count, 'author')}" if topic.author_count else ""
    return f"{counted(topic.post_count, 'post')}{people} in {counted(topic.thread_count, 'thread')}"


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * HOUR else f"{seconds / HOUR:.0f} hours"

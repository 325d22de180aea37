"""The six streams and what each carries. On Kafka each is the topic `<prefix>.<name>`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

import msgspec

from detection.messages import SCHEMA, BurstyTerm, DeadLetter, Event, Mention, Topic
from detection.records import Record
from streams.codec import MAX_NAME_LENGTH, InvalidRecord, decode_record, encode_record
from streams.plain_posts import decode_plain_posts

T = TypeVar("T")


class Forgotten(msgspec.Struct, kw_only=True):
    """Tells the readers of topics and mentions to erase an author or, if none is named, the board."""

    schema: int = SCHEMA
    board: str
    change: Literal["forgotten"]
    author: str


@dataclass(frozen=True, eq=False)
class Stream(Generic[T]):
    """`decode` takes a payload and the time of its arrival, and raises InvalidRecord.

    `decode_all` is a fast path for a batch, given its earliest arrival; None sends it to `decode` after all.
    A stream that is not `sharded` has one partition: one order, and one active reader in a group.
    """

    name: str
    decode: Callable[[bytes, float], T]
    encode: Callable[[T], bytes] = msgspec.json.encode
    decode_all: Callable[[Sequence[bytes], float], list[Any] | None] = lambda _payloads, _arrived_at: None
    sharded: bool = True


def _decoder(*kinds: type) -> Callable[[bytes, float], Any]:
    def decode(payload: bytes, arrived_at: float) -> Any:
        errors = []
        for kind in kinds:
            try:
                return _checked(msgspec.json.decode(payload, type=kind))
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                errors.append(str(error))
        raise InvalidRecord("bad_message", errors[0])

    return decode


def _checked(message: T) -> T:
    """The right types are not enough: a name becomes a key, a count is stored, and times are compared."""
    if isinstance(message, Topic | Forgotten | Mention) and len(message.board) > MAX_NAME_LENGTH:
        raise InvalidRecord("bad_message", f"`board` is over {MAX_NAME_LENGTH} characters")
    if isinstance(message, Topic):
        if len(message.topic_id) > MAX_NAME_LENGTH:
            raise InvalidRecord("bad_message", f"`topic_id` is over {MAX_NAME_LENGTH} characters")
        counts = message.version, message.post_count, message.thread_count, message.author_count
        if not all(0 <= count < 2**63 for count in counts):
            raise InvalidRecord("bad_message", "its version or a count is out of range")
        if message.incident and not message.incident.steps:
            raise InvalidRecord("bad_message", "its incident has no `steps`")
    if not all(time.tzinfo and 1900 < time.year < 9000 for time in _times(message)):
        raise InvalidRecord("bad_message", "one of its times has no zone, or is out of range")
    return message


def _times(message: object) -> list[datetime]:
    if isinstance(message, Mention):
        return [message.created_at]
    if not isinstance(message, Topic):
        return []
    times = [message.at, message.started_at, message.described_at]
    times += [message.hours.first_hour] if message.hours else []
    times += [post.created_at for post in message.evidence]
    if incident := message.incident:
        times += [incident.opened_at, *(time for step in incident.steps for time in (step.at, step.until))]
    return list(filter(None, times))


POSTS: Stream[Record] = Stream("posts", decode_record, encode_record, decode_plain_posts)
TERMS: Stream[BurstyTerm] = Stream("bursty-terms", _decoder(BurstyTerm))
TOPICS: Stream[Topic | Forgotten] = Stream("bursty-topics", _decoder(Topic, Forgotten))
EVENTS: Stream[Event] = Stream("events", _decoder(Event), sharded=False)
MENTIONS: Stream[Mention | Forgotten] = Stream("mentions", _decoder(Mention, Forgotten), sharded=False)
DEAD_LETTERS: Stream[DeadLetter] = Stream("dead-letters", _decoder(DeadLetter), sharded=False)
STREAMS: tuple[Stream[Any], ...] = (POSTS, TERMS, TOPICS, EVENTS, MENTIONS, DEAD_LETTERS)

"""The five streams and what each carries. On Kafka each is the topic `<prefix>.<name>`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import msgspec

from detection.messages import SCHEMA, BurstyTerm, DeadLetter, Event, Topic
from detection.records import Record
from streams.codec import InvalidRecord, decode_record, encode_record
from streams.plain_posts import decode_plain_posts

T = TypeVar("T")


class Forgotten(msgspec.Struct, kw_only=True):
    """Tells the readers of topic messages to erase an author or, if none is named, the board."""

    schema: int = SCHEMA
    board: str
    change: Literal["forgotten"]
    author: str


@dataclass(frozen=True, eq=False)
class Stream(Generic[T]):
    """`decode` takes a payload and the time of its arrival, and raises InvalidRecord.

    `decode_all` is a short cut for a batch, given its earliest arrival; None sends it to `decode` after all.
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
                return msgspec.json.decode(payload, type=kind)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                errors.append(str(error))
        raise InvalidRecord("bad_message", errors[0])

    return decode


POSTS: Stream[Record] = Stream("posts", decode_record, encode_record, decode_plain_posts)
TERMS: Stream[BurstyTerm] = Stream("bursty-terms", _decoder(BurstyTerm))
TOPICS: Stream[Topic | Forgotten] = Stream("bursty-topics", _decoder(Topic, Forgotten))
EVENTS: Stream[Event] = Stream("events", _decoder(Event), sharded=False)
DEAD_LETTERS: Stream[DeadLetter] = Stream("dead-letters", _decoder(DeadLetter), sharded=False)
STREAMS: tuple[Stream[Any], ...] = (POSTS, TERMS, TOPICS, EVENTS, DEAD_LETTERS)

"""Records as JSON, the same in files and on the posts topic."""

import math
import re
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from typing import Literal, TypeVar

import msgspec

from detection.messages import DeadLetter, utc
from detection.records import Decision, Forget, Mute, Post, Record, Tick

MAX_RECORD_BYTES = 1_000_000
MAX_NAME_LENGTH = 512
MAX_URL_LENGTH = 2048
MAX_DEAD_LETTER_BYTES = 2000
MAX_DETAIL_LENGTH = 300
# How far a post's date may be ahead of its arrival, since clocks differ.
MAX_SECONDS_AHEAD = 600
# The year 5138 in seconds and 1973 in milliseconds, so the two units cannot be confused.
MILLISECONDS_FROM = 1e11

_UNIX_TIME = re.compile(r"\d{9,}(?:\.\d*)?")

Decoded = TypeVar("Decoded")


class InvalidRecord(Exception):
    """Set this record aside and go on. `label` is one of a few fixed words, fit for a metric."""

    def __init__(self, label: str, detail: str) -> None:
        self.label = label
        # It may quote the record.
        self.detail = detail[:MAX_DETAIL_LENGTH]
        super().__init__(f"{label}: {self.detail}")

    def dead_letter(self, source: str, position: str, payload: bytes) -> DeadLetter:
        start = payload[:MAX_DEAD_LETTER_BYTES].decode(errors="replace")
        position = position[:MAX_NAME_LENGTH]
        return DeadLetter(reason=str(self), source=source, position=position, payload=start)


class _Wire(msgspec.Struct, gc=False, omit_defaults=True):
    board: str | int
    id: str | int | None = None
    created_at: str | float | None = None
    text: str | None = None
    title: str | None = None
    thread_id: str | int | None = None
    author: str | int | None = None
    url: str | None = None
    burstwatch: Literal["tick", "forget", "decision", "mute"] | None = None


class _ForgetWire(msgspec.Struct, omit_defaults=True, kw_only=True):
    board: str | int
    author: str | int | None = None
    burstwatch: Literal["forget"]
    whole_board: bool = False


_decode = msgspec.json.Decoder(_Wire).decode
_decode_forget = msgspec.json.Decoder(_ForgetWire).decode
_decode_decision: Callable[[bytes], Decision | Mute] = msgspec.json.Decoder(Decision | Mute).decode
_encode = msgspec.json.Encoder().encode


def decode_json(payload: bytes, decode: Callable[[bytes], Decoded]) -> Decoded:
    """Runs a msgspec decoder within the size limit. Raises InvalidRecord, and nothing else."""
    if len(payload) > MAX_RECORD_BYTES:
        raise InvalidRecord("too_large", f"over the limit of {MAX_RECORD_BYTES} bytes")
    try:
        return decode(payload)
    except msgspec.ValidationError as error:
        raise InvalidRecord("bad_field", str(error)[:200]) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        if payload.decode(errors="replace").encode() != payload:
            raise InvalidRecord("not_json", "not UTF-8; for a file, name its --encoding") from None
        hint = "; JSON has no NaN, so write null" if b"NaN" in payload else ""
        raise InvalidRecord("not_json", f"{error}{hint}") from None


def decode_record(payload: bytes, arrived_at: float = math.inf, zone: tzinfo = UTC) -> Record:
    """Raises InvalidRecord, and nothing else, whatever the payload."""
    return record_of(decode_json(payload, _decode), payload, arrived_at, zone)


def record_of(wire: _Wire, payload: bytes, arrived_at: float, zone: tzinfo) -> Record:
    """`wire` is the payload, decoded. Raises InvalidRecord."""
    board = f"{wire.board}"
    if wire.burstwatch == "forget":
        return _forget(payload, board)
    if wire.burstwatch in ("decision", "mute"):
        return decode_json(payload, _decode_decision)
    if wire.created_at is None:
        raise InvalidRecord("bad_field", "`created_at` is missing")
    created_at = read_time(wire.created_at, zone)
    if wire.burstwatch == "tick":
        if created_at > arrived_at + MAX_SECONDS_AHEAD:
            raise _from_the_future(created_at)
        return Tick(checked_name("board", board), created_at)
    if not (post := post_of(wire, created_at)):
        raise InvalidRecord("bad_field", "a post needs `text` or `title`")
    return checked(post, arrived_at)


def post_of(wire: _Wire, created_at: float) -> Post | None:
    """None if it has neither a text nor a title."""
    if wire.text is None and wire.title is None:
        return None
    return Post(
        "" if wire.id is None else f"{wire.id}",
        f"{wire.board}",
        created_at,
        wire.text or "",
        wire.title or "",
        "" if wire.thread_id is None else f"{wire.thread_id}",
        "" if wire.author is None else f"{wire.author}",
        wire.url or "",
    )


def _forget(payload: bytes, board: str) -> Forget:
    """A mistake in a request for one author must not erase the board."""
    request = decode_json(payload, _decode_forget)
    checked_name("board", board)
    if request.author is not None and not request.whole_board:
        return Forget(board, checked_name("author", f"{request.author}"))
    # Release 0.1.0 asked for a whole board in exactly these bytes, and a rebuild reads them again.
    as_first_released = _encode({"board": board, "burstwatch": "forget"})
    if request.author is None and (request.whole_board or payload == as_first_released):
        return Forget(board)
    raise InvalidRecord("bad_field", 'a request to forget needs either an `author` or `"whole_board": true`')


def checked_name(field: str, name: str) -> str:
    if not name:
        raise InvalidRecord("bad_field", f"`{field}` is empty")
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidRecord("too_large", f"`{field}` is over {MAX_NAME_LENGTH} characters")
    return name


def checked(post: Post, arrived_at: float = math.inf) -> Post:
    """The post, if its names are present and within the limits and it is not ahead of its arrival."""
    if not post.id or not post.board:
        raise InvalidRecord("bad_field", f"`{'board' if post.id else 'id'}` is missing")
    limit = MAX_NAME_LENGTH
    if (
        len(post.id) > limit
        or len(post.board) > limit
        or len(post.thread_id) > limit
        or len(post.author) > limit
    ):
        raise InvalidRecord("too_large", f"an id, board or author is over {limit} characters")
    if post.created_at > arrived_at + MAX_SECONDS_AHEAD:
        raise _from_the_future(post.created_at)
    if len(post.url) > MAX_URL_LENGTH:
        post.url = ""
    return post


def sendable(post: Post, arrived_at: float = math.inf) -> Post:
    """`checked` for a post that was not read from our own JSON: it must also be writable as that."""
    try:
        size = len(_encode(post))
    except UnicodeEncodeError:
        raise InvalidRecord("bad_field", "it holds broken Unicode") from None
    if size > MAX_RECORD_BYTES:
        raise InvalidRecord("too_large", f"over the limit of {MAX_RECORD_BYTES} bytes")
    return checked(post, arrived_at)


def _from_the_future(seconds: float) -> InvalidRecord:
    return InvalidRecord("future", f"{utc(seconds):%Y-%m-%d %H:%M} UTC is over 10 minutes ahead of the clock")


def read_time(value: str | float, zone: tzinfo = UTC) -> float:
    """Unix seconds from ISO 8601 (in `zone` if it names none) or from Unix seconds or milliseconds."""
    try:
        if isinstance(value, str) and not _UNIX_TIME.fullmatch(value):
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        else:
            seconds = float(value)
            seconds = seconds / 1000 if seconds >= MILLISECONDS_FROM else seconds
    except ValueError:
        raise InvalidRecord("bad_date", f"{str(value)[:60]!r} is not ISO 8601 or Unix time") from None
    if not 0 <= seconds < MILLISECONDS_FROM:
        raise InvalidRecord("bad_date", f"{str(value)[:60]!r} is out of range")
    return seconds


def encode_record(record: Record) -> bytes:
    if isinstance(record, Tick):
        return _encode(_Wire(record.board, created_at=record.at, burstwatch="tick"))
    if isinstance(record, Forget):
        author = record.author or None
        return _encode(
            _ForgetWire(board=record.board, author=author, burstwatch="forget", whole_board=not author)
        )
    return _encode(record)

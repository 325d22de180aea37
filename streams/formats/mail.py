"""A message to a mailing list."""

import email
import email.policy
import re
from collections.abc import Callable
from email.message import Message
from email.utils import parseaddr

from detection.records import Post
from streams.codec import InvalidRecord
from streams.formats.dates import read_internet_date
from streams.formats.names import digest

MAX_HEADER_LENGTH = 2000
MAX_PARTS = 200

_BRACKETED = re.compile(r"<([^<>]+)>")
_LIST_TAGS = re.compile(r"^(?:\[[^\]]*\]\s*)+")
_REPLY = re.compile(r"(?:re|aw|sv|回复|答复)\s*[:：]", re.IGNORECASE)
# Pipermail writes "address (Name)", and mangles the address beyond what a parser accepts.
_NAME_IN_COMMENT = re.compile(r"[^(<]*\((.+)\)")


def message_post(raw: bytes, reply_to: Callable[[str], str]) -> Post:
    """`reply_to` gives the thread id of a reply to a message id."""
    message = _parse(raw)
    headers = {name.lower(): value for name, value in message.raw_items()}

    def header(name: str) -> str:
        value = headers.get(name, "").encode(errors="surrogateescape")
        return " ".join(value.decode(errors="replace").split())

    def bracketed(name: str) -> str:
        return match[1] if (match := _BRACKETED.search(header(name))) else ""

    message_id = bracketed("message-id") or digest(raw.strip())
    ancestor = bracketed("references") or bracketed("in-reply-to")
    subject = _LIST_TAGS.sub("", _decoded(header("subject")))
    return Post(
        id=message_id,
        board=bracketed("list-id") or "mail",
        created_at=_time(header("date"), " ".join((message.get_unixfrom() or "").split()[-5:])),
        text=_body(message),
        title="" if ancestor or _REPLY.match(subject) else subject,
        thread_id=reply_to(ancestor) if ancestor else message_id,
        author=_author(header("from")),
        url=bracketed("archived-at"),
    )


def _parse(raw: bytes) -> Message:
    parts = 0

    # The parser compares each line with the boundary of every part around it.
    def counted_part() -> Message:
        nonlocal parts
        if (parts := parts + 1) > MAX_PARTS:
            raise InvalidRecord("too_large", f"a message has over {MAX_PARTS} parts")
        return _Part()

    try:
        return email.message_from_bytes(raw.replace(b"\r\n", b"\n"), counted_part)
    except (ValueError, TypeError, LookupError) as error:
        raise InvalidRecord("bad_field", "its MIME headers are broken") from error


class _Part(Message):
    def set_raw(self, name: str, value: str) -> None:
        # Reading a header's parameters takes quadratic time.
        super().set_raw(name, value[:MAX_HEADER_LENGTH].rstrip())


def _decoded(header: str) -> str:
    """With words such as =?utf-8?q?caf=C3=A9?= spelt out."""
    if "=?" not in header:
        return header
    try:
        return str(email.policy.default.header_factory("subject", header))
    except ValueError:
        return header


def _author(sender: str) -> str:
    if match := _NAME_IN_COMMENT.fullmatch(sender):
        return _decoded(match[1])
    name, address = parseaddr(sender[:200])
    return _decoded(name) or address or sender


def _time(written: str, received: str) -> float:
    if time := read_internet_date(written) or read_internet_date(received):
        return time
    raise InvalidRecord("bad_date", f"{written[:60]!r} is not a mail date")


def _body(message: Message) -> str:
    inline = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for wanted in ("text/plain", "text/html"):
        for part in inline:
            if part.get_content_type() == wanted and isinstance(body := part.get_payload(decode=True), bytes):
                try:
                    return body.decode(part.get_content_charset("utf-8"), errors="replace")
                except (LookupError, ValueError, TypeError):
                    return body.decode(errors="replace")
    return ""

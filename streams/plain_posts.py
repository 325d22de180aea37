"""A fast path for the usual batch, which holds nothing but valid posts: the checks run in C.

Whatever it returns, `decode_record` would have returned too. All that is unusual is left to `decode_record`,
and that includes keys that it has not been told to pass over, which may hold the author or the text.
"""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import filterfalse, repeat
from operator import sub
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from detection.records import Post
from streams.codec import (
    MAX_NAME_LENGTH,
    MAX_RECORD_BYTES,
    MAX_SECONDS_AHEAD,
    MAX_URL_LENGTH,
    MILLISECONDS_FROM,
    InvalidRecord,
    post_of,
    read_time,
)

_EPOCH = datetime.fromtimestamp(0, UTC)

_Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_Required = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)] | _Number
_Optional = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | _Number | None
_REQUIRED: dict[str, Any] = {"id": _Required, "board": _Required, "created_at": str | float}
_OPTIONAL: dict[str, Any] = {
    "text": str | None,
    "title": str | None,
    "thread_id": _Optional,
    "author": _Optional,
    "url": Annotated[str, Meta(max_length=MAX_URL_LENGTH)] | None,
    "burstwatch": None,
}
# msgspec cannot name a field so.
_UNNAMEABLE = re.compile(r'[\\"\x00-\x1f]')


@lru_cache(maxsize=16)
def plain_decoder(unused: frozenset[str], needed: frozenset[str]) -> Callable[[bytes], Any]:
    others = {f"other_{number}": key for number, key in enumerate(filterfalse(_UNNAMEABLE.search, unused))}
    fields = [
        *_REQUIRED.items(),
        *((name, kind) if name in needed else (name, kind, None) for name, kind in _OPTIONAL.items()),
        *((name, msgspec.Raw, None) for name in others),
    ]
    plain = msgspec.defstruct(
        "Plain", fields, rename=others, kw_only=True, forbid_unknown_fields=True, gc=False
    )
    return msgspec.json.Decoder(plain).decode


def decode_plain_posts(
    payloads: Sequence[bytes],
    arrived_at: float,
    unused: frozenset[str] = frozenset(),
    needed: frozenset[str] = frozenset(),
    zone: tzinfo = UTC,
) -> list[Post] | None:
    """A post for each payload, or None. `arrived_at` is the earliest of their arrivals.

    They may have the further keys `unused`, and must have the optional fields `needed`.
    """
    if not payloads or max(map(len, payloads)) > MAX_RECORD_BYTES:
        return None
    try:
        items = list(map(plain_decoder(unused, needed), payloads))
        times = _times([item.created_at for item in items], zone)
    except (ValueError, RecursionError, InvalidRecord):
        return None
    if min(times) < 0 or max(times) > arrived_at + MAX_SECONDS_AHEAD:
        return None
    posts = list(filter(None, map(post_of, items, times)))
    return posts if len(posts) == len(payloads) else None


def _times(written: list[Any], zone: tzinfo) -> list[float]:
    try:
        if isinstance(written[0], str):
            moments = map(datetime.fromisoformat, written)
            times = list(map(timedelta.total_seconds, map(sub, moments, repeat(_EPOCH))))
        else:
            times = written
        if max(times) < MILLISECONDS_FROM:
            return times
    except (TypeError, ValueError):
        pass
    # Some have no zone, or are in milliseconds, or they are not all written alike.
    return list(map(read_time, written, repeat(zone)))

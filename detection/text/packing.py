"""Lays the fields of many posts end to end as UTF-8, with next to no Python for each post."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import msgpack, structs
from numpy.typing import NDArray

from detection.jit.compiled import compiled
from detection.records import Post
from detection.text.scanning import Bytes

# The columns of the bounds. A field ends where the next one starts.
ID, THREAD_ID, AUTHOR, URL, TITLE, TEXT, END = range(7)

# MessagePack's string headers: this one plus a length under 32, or one followed by 1, 2 or 4 bytes of length.
_SHORT_STRING, _STRING_8 = 0xA0, 0xD9
_encode = msgpack.Encoder().encode


class PackedPosts(NamedTuple):
    raw: Bytes
    # For each post, where its fields start, and its time.
    bounds: NDArray[np.int64]
    times: NDArray[np.float64]

    def pick(self, numbers: NDArray[np.int64]) -> "PackedPosts":
        return PackedPosts(self.raw, self.bounds[numbers], self.times[numbers])


def encode_rows(rows: Sequence[Sequence[object]]) -> bytes:
    """As MessagePack. Half of a surrogate pair, which UTF-8 cannot hold, becomes a question mark."""
    try:
        return _encode(rows)
    except UnicodeEncodeError:
        return _encode(
            [
                [cell.encode(errors="replace").decode() if type(cell) is str else cell for cell in row]
                for row in rows
            ]
        )


def storable(post: Post) -> Post:
    """The post as it would come back from being stored."""
    return Post(*msgpack.decode(encode_rows([structs.astuple(post)]))[0])


def pack(posts: Sequence[Post]) -> PackedPosts:
    packed = encode_rows(
        [(post.id, post.thread_id, post.author, post.url, post.title, post.text) for post in posts]
    )
    list_header = 1 if len(posts) < 16 else 3 if len(posts) < 1 << 16 else 5
    raw, bounds = np.empty(len(packed), np.uint8), np.empty((len(posts), END + 1), np.int64)
    raw = raw[: _drop_headers(np.frombuffer(packed, np.uint8), list_header, raw, bounds)]
    return PackedPosts(raw, bounds, np.array([post.created_at for post in posts], np.float64))


@compiled
def _drop_headers(packed: Bytes, at: int, raw: Bytes, bounds: NDArray[np.int64]) -> int:
    to = 0
    for number in range(len(bounds)):
        at += 1
        for field in range(END):
            header, at = packed[at], at + 1
            length = header - _SHORT_STRING
            if header >= _STRING_8:
                length = 0
                for _ in range(1 << (header - _STRING_8)):
                    length, at = length << 8 | packed[at], at + 1
            for offset in range(length):
                raw[np.uint64(to + offset)] = packed[np.uint64(at + offset)]
            bounds[number, field] = to
            at, to = at + length, to + length
        bounds[number, END] = to
    return to

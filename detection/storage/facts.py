"""What a board knows that no rebuild could work out: its topics, and how far it has got.

Later releases must open these structs, so a new field needs a default. See docs/storage.md.
"""

from collections.abc import Mapping
from itertools import count, takewhile
from math import inf
from zlib import crc32

import msgspec
from msgspec import Struct, msgpack
from msgspec.structs import replace

from detection.records import Post
from detection.tidying import Tidier
from detection.topics.tracked import MEMBER, Birth, TopicRegistry, Tracked

# A topic's posts are stored in parts, so that a new one rewrites only the last.
_PART_BYTES = 100 * MEMBER.itemsize


class Facts(Struct):
    clock: float = 0.0
    # An earlier post would be a dead letter.
    oldest_taken: float = -inf
    # Of the code, models and settings that the derived state and the recent records go with.
    fingerprint: str = ""
    # The board's clock when the derived state was stored, if it has been.
    derived_at: float | None = None
    chunk_count: int = 0
    # Ticks since the last post. A silent board gets at least one a day.
    ticks: int = 0
    # The journal has every post that is dated later.
    complete_after: float = -inf
    # Posts that are held, by date, because they are too far ahead of the clock to be believed. `leapt_to` is
    # the date of the latest post, if that was such a one.
    held: list[Post] = []
    leapt_to: float | None = None
    # The journal holds posts as this has left them.
    tidier: Tidier = msgspec.field(default_factory=Tidier)


class FactsWriter:
    """Keeps each topic in a field of its own, so that a checkpoint writes only those that have changed."""

    def __init__(self, stored: Mapping[str, bytes]) -> None:
        self._checksums = {field: crc32(value) for field, value in stored.items()}

    def changes(self, facts: Facts, registry: TopicRegistry) -> dict[str, bytes | None]:
        values: dict[str, object] = {"board": facts, "topics": replace(registry, open={}, births=[])}
        for number, topic in registry.open.items():
            values[f"topic:{number}"], posts = (
                replace(topic, packed_posts=b""),
                memoryview(topic.packed_posts),
            )
            for part, start in enumerate(range(0, len(posts), _PART_BYTES)):
                values[f"posts:{number}:{part}"] = posts[start : start + _PART_BYTES]
        values |= {f"birth:{birth.number}": birth for birth in registry.births}
        encoded = {field: msgpack.encode(value) for field, value in values.items()}
        earlier, self._checksums = self._checksums, {field: crc32(value) for field, value in encoded.items()}
        changed = {
            field: its for field, its in encoded.items() if earlier.get(field) != self._checksums[field]
        }
        return changed | dict.fromkeys(earlier.keys() - encoded.keys())


def read_facts(stored: Mapping[str, bytes]) -> tuple[Facts, TopicRegistry]:
    def numbered(kind: str) -> list[bytes]:
        fields = [field for field in stored if field.startswith(kind)]
        return [stored[field] for field in sorted(fields, key=lambda field: int(field.removeprefix(kind)))]

    registry = msgpack.decode(stored["topics"], type=TopicRegistry)
    topics = [msgpack.decode(topic, type=Tracked) for topic in numbered("topic:")]
    for topic in topics:
        names = takewhile(stored.__contains__, (f"posts:{topic.number}:{part}" for part in count()))
        topic.packed_posts = b"".join(msgpack.decode(stored[name], type=bytes) for name in names)
    registry.open = {topic.number: topic for topic in topics}
    registry.births = [msgpack.decode(birth, type=Birth) for birth in numbered("birth:")]
    return msgpack.decode(stored["board"], type=Facts), registry

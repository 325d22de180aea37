"""JSON records that are each understood alone, as on Kafka, by the names and mappings of files.

What a record means never depends on those before it. Only the speed does.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from msgspec import Raw, json

from detection.errors import BurstwatchError
from detection.records import Post, Record
from streams.codec import InvalidRecord, decode_json, decode_record, record_of, sendable
from streams.files.json_shapes import OUR_KEYS, Mapping, choose_mapping, is_loosely_written
from streams.files.options import ReadOptions
from streams.files.threads import Threads
from streams.formats.dates import date_style
from streams.formats.fields import FieldSettings
from streams.formats.rows import find_columns
from streams.plain_posts import decode_plain_posts, plain_decoder

REQUIRED = frozenset({"id", "board", "created_at"})
# A limit on all of a record's keys together, since they are cached. A Reddit submission's take 1,500.
MAX_KEY_CHARACTERS = 10_000

Keys = tuple[str, ...]

_decode_raw = json.Decoder(dict[str, Raw]).decode
_decode_item = json.Decoder(dict[str, Any]).decode


class RecordReader:
    """A post that has our names for its id, board and date takes from other keys only what it lacks.

    With `only_ours` those three names are required, as they are in a file of our own records.
    """

    def __init__(self, fields: FieldSettings | None = None, *, only_ours: bool = False) -> None:
        self._fields = fields or FieldSettings()
        self._zone = date_style(self._fields.date_format, self._fields.date_zone).zone
        self._only_ours = only_ours
        self._mapping = lru_cache(maxsize=256)(self._choose_mapping)
        # The fast decoder skips the unused keys, which supply nothing to a post that has the needed fields.
        self._unused_keys = self._needed_fields = frozenset[str]()
        # Keys are learnt at most once a batch, since that is slow and each post may bring new ones.
        self._may_learn = True

    def decode_all(self, payloads: Sequence[bytes], arrived_at: float) -> list[Post] | None:
        self._may_learn = True
        return decode_plain_posts(payloads, arrived_at, self._unused_keys, self._needed_fields, self._zone)

    def decode(self, payload: bytes, arrived_at: float = math.inf) -> Record:
        """Raises InvalidRecord, and nothing else, whatever the payload."""
        try:
            # Most records are ordinary, and come here only because their batch had a tick or a bad post.
            wire = decode_json(payload, plain_decoder(self._unused_keys, self._needed_fields))
            return record_of(wire, payload, arrived_at, self._zone)
        except InvalidRecord:
            return self._decode_by_keys(payload, arrived_at)

    def _decode_by_keys(self, payload: bytes, arrived_at: float) -> Record:
        item = decode_json(payload, _decode_raw)
        is_ours = item.keys() >= REQUIRED
        has_long_keys = len("".join(item)) > MAX_KEY_CHARACTERS
        if "burstwatch" in item or (self._only_ours and not is_ours) or has_long_keys:
            return decode_record(payload, arrived_at, self._zone)
        try:
            if (mapping := self._mapping(tuple(item))) is decode_record:
                try:
                    record = decode_record(payload, arrived_at, self._zone)
                except InvalidRecord:
                    if not (is_ours and is_loosely_written([decode_json(payload, _decode_item)])):
                        raise
                    mapping = self._mapping(tuple(item), is_loose=True)
                else:
                    self._learn(item)
                    return record
            return sendable(self._mapped(mapping, item, payload), arrived_at)
        except BurstwatchError as error:
            raise InvalidRecord("bad_field", self._reworded(str(error))) from None
        except InvalidRecord as error:
            raise InvalidRecord(error.label, self._reworded(error.detail)) from None

    def _mapped(self, mapping: Mapping, item: dict[str, Raw], payload: bytes) -> Post:
        if not item.keys().isdisjoint(self._fields.ignore):
            payload = json.encode({key: item[key] for key in self._without_ignored(tuple(item))})
        if isinstance(post := mapping(payload), Post):
            return post
        raise InvalidRecord("bad_field", "it is a notice, or a post that is hidden or deleted")

    def _choose_mapping(self, keys: Keys, is_loose: bool = False) -> Mapping:
        keys = self._without_ignored(keys)
        if REQUIRED.issubset(keys) and not is_loose and not self._supplied(keys):
            return decode_record
        fields, columns = self._fields, self._columns(keys)
        # A missing board is a mistake here, whatever is set for dates.
        if OUR_KEYS.issuperset(keys) and not columns:
            return decode_record
        options = ReadOptions(columns=columns, date_format=fields.date_format, date_zone=fields.date_zone)
        return choose_mapping([dict.fromkeys(keys)], options, _Parents())

    def _without_ignored(self, keys: Keys) -> Keys:
        return tuple(key for key in keys if key not in self._fields.ignore)

    def _columns(self, keys: Keys) -> dict[str, str]:
        """Other producers, and the workers themselves, may lack the keys that the settings name."""
        chosen = self._fields.columns
        found = {field: keys[at] for field, at in find_columns(keys, chosen).items() if field in chosen}
        if not REQUIRED.issubset(keys):
            return found
        own = {key: key for key in keys if key in OUR_KEYS}
        return own | {field: key for field, key in found.items() if key not in OUR_KEYS}

    def _supplied(self, keys: Keys) -> frozenset[str]:
        """The fields that a post with our names takes from other keys."""
        places = find_columns(keys, self._columns(keys))
        return frozenset(field for field, at in places.items() if keys[at] != field)

    def _learn(self, item: dict[str, Raw]) -> None:
        """Notes this post's extra keys, so that the fast decoder accepts further posts like it."""
        others = frozenset(item.keys() - OUR_KEYS)
        if not self._may_learn or (others <= self._unused_keys and self._needed_fields <= item.keys()):
            return
        self._may_learn = False
        for unused in self._unused_keys | others, others:
            self._unused_keys, self._needed_fields = (
                unused,
                self._supplied(self._without_ignored((*REQUIRED, *unused))),
            )
            if self._needed_fields <= item.keys() and len("".join(unused)) <= MAX_KEY_CHARACTERS:
                return

    def _reworded(self, complaint: str) -> str:
        """A worker has settings where the commands that read files have flags."""
        if self._only_ours:
            return complaint
        return complaint.replace("--column ", "[fields] ").replace("--date-format", "[fields] date_format")


def our_reader(options: ReadOptions) -> RecordReader:
    """For a file of our own records."""
    return RecordReader(FieldSettings(date_zone=options.date_zone), only_ours=True)


class _Parents(Threads):
    """Takes a reply's parent for its thread, since nothing is remembered between records."""

    def reply_to(self, parent_id: str) -> str:
        return parent_id

"""Tells from the keys of JSON items which format they have, and so how they become posts."""

from collections import Counter
from collections.abc import Callable, Set
from functools import lru_cache
from typing import Any, TypeVar

from msgspec.json import Decoder

from detection.records import Post, Record
from streams.codec import InvalidRecord, decode_json, decode_record, read_time
from streams.files.options import ReadOptions
from streams.files.threads import Threads
from streams.formats import discourse, hackernews, reddit
from streams.formats.names import site_named
from streams.formats.rows import Columns, MissingColumn

Item = TypeVar("Item")
Mapping = Callable[[bytes], Record | None]

OUR_KEYS = {"id", "board", "created_at", "text", "title", "thread_id", "author", "url"}


def choose_mapping(
    sample: list[dict[str, Any]], options: ReadOptions, threads: Threads, may_be_ours: bool = True
) -> Mapping:
    """Most of the sample decides, so a broken first item does not. Raises MissingColumn.

    `decode_record` stands for our own records, which a `RecordReader` reads in full.
    """
    board = options.board or "discourse"
    site = site_named(board)

    def hacker_news_post(item: hackernews.Item) -> Post | None:
        return item.post(threads.reply_to(str(item.answers)) if item.answers else str(item.id))

    shapes = Counter(filter(None, (_shape(item.keys(), options) for item in sample)))
    match shapes.most_common(1)[0][0] if shapes else None:
        case "ours" if may_be_ours and not is_loosely_written(sample):
            return decode_record
        case "reddit":
            return _typed(reddit.Item, reddit.Item.post)
        case "discourse":
            return _typed(discourse.Item, lambda item: item.post(board, site))
        case "hackernews":
            return _typed(hackernews.Item, hacker_news_post)
        case "algolia":
            return _typed(hackernews.Hit, hackernews.Hit.post)
    return _flat_objects(sample, options)


def _shape(keys: Set[str], options: ReadOptions) -> str | None:
    if options.columns or options.date_format:
        return None
    if keys >= {"burstwatch", "board"}:
        return "ours"
    if keys >= {"id", "subreddit", "created_utc"}:
        return "reddit"
    if keys >= {"id", "topic_id", "post_number", "created_at"} and keys & {"cooked", "raw"}:
        return "discourse"
    if keys >= {"objectID", "created_at_i"}:
        return "algolia"
    if keys >= {"id", "type", "time"} and keys & {"by", "deleted"}:
        return "hackernews"
    # An item with only our field names is in our format, so a missing board is an error.
    is_complete = keys >= {"id", "board", "created_at"} and keys & {"text", "title"}
    return "ours" if is_complete or (keys <= OUR_KEYS and not options.board) else None


def is_loosely_written(sample: list[dict[str, Any]]) -> bool:
    """Our names, but with ids such as pandas's 17.0, or mostly with dates as people write them."""
    has_float_ids = any(isinstance(item.get(key), float) for item in sample for key in ("id", "thread_id"))
    return has_float_ids or 2 * sum(_is_spelt_out(item.get("created_at")) for item in sample) > len(sample)


def _is_spelt_out(date: Any) -> bool:
    try:
        read_time(date if isinstance(date, str) else 0)
    except InvalidRecord:
        return True
    return False


def _typed(item_type: type[Item], to_post: Callable[[Item], Post | None]) -> Mapping:
    decode = Decoder(item_type, strict=False).decode
    return lambda payload: to_post(decode_json(payload, decode))


def _flat_objects(sample: list[dict[str, Any]], options: ReadOptions) -> Mapping:
    decode = Decoder(dict[str, Any]).decode

    sampled_keys = {key: None for item in sample for key in item}
    # A column that the whole sample lacks is the file's fault, not one item's.
    Columns(list(sampled_keys), options.columns, options.dates)

    @lru_cache(maxsize=64)
    def columns(keys: tuple[str, ...]) -> Columns:
        try:
            return Columns(keys, options.columns, options.dates)
        except MissingColumn as error:
            raise InvalidRecord("bad_field", str(error)) from None

    def to_post(payload: bytes) -> Post:
        item = decode_json(payload, decode)
        # A key that the user named may be absent from some objects.
        for key in options.columns.values():
            item.setdefault(key, None)
        return columns(tuple(item)).post([json_cell(value) for value in item.values()])

    return to_post


def json_cell(value: Any) -> str:
    if isinstance(value, dict):
        # An author or a board is often an object.
        value = value.get("username") or value.get("name") or value.get("id")
    return str(value) if isinstance(value, str | int | float) else ""

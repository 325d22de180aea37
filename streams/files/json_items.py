"""Finds the items in a JSON file: one a line, in an array, or in the pages of an API."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain, takewhile
from typing import Any

from detection.errors import BurstwatchError
from streams.codec import decode_record
from streams.files.batches import FileBatch, Numbered, batches_of
from streams.files.input_file import InputFile
from streams.files.json_lines import read_records
from streams.files.json_records import our_reader
from streams.files.json_shapes import choose_mapping
from streams.files.options import ReadOptions
from streams.files.threads import Threads
from streams.formats import discourse, reddit

SAMPLE_ITEMS = 50
MAX_VALUE_BYTES = 32_000_000
LIST_KEYS = ("latest_posts", "hits", "posts", "items", "data", "results", "records", "comments", "messages")
# An object with one of these is a post, even if it lists its comments.
POST_KEYS = ("text", "body", "content", "selftext", "created_at", "created_utc")

_BETWEEN_VALUES = re.compile(r"[\s,\[\]]*")
_decoder = json.JSONDecoder(parse_constant=lambda _: None)


def sample_lines(head: bytes) -> list[dict[str, Any]]:
    """The items on the first lines, if the file has an item a line."""
    lines = head.lstrip().split(b"\n", SAMPLE_ITEMS)[:SAMPLE_ITEMS]
    first = next((line.strip() for line in lines if line.lstrip().startswith((b"{", b"["))), b"")
    if first in (b"{", b"[") or first.startswith(b"[{"):
        return []
    sample = []
    for line in lines:
        try:
            value = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            continue
        if value and isinstance(value, dict) and not _is_page(value):
            sample.append(value)
    return sample


def read_lines(
    file: InputFile, sample: list[dict[str, Any]], options: ReadOptions, threads: Threads
) -> Iterator[FileBatch]:
    to_record = choose_mapping(sample, options, threads)
    return (
        read_records(file, options)
        if to_record is decode_record
        else batches_of(file, "line", _lines(file), to_record)
    )


def read_document(file: InputFile, options: ReadOptions, threads: Threads) -> Iterator[FileBatch]:
    items = iter(_items(file))
    first = list(takewhile(bool, items))
    sample = [json.loads(item[1]) for item in first[:SAMPLE_ITEMS] if item and item[1].startswith(b"{")]
    if first:
        if (to_record := choose_mapping(sample, options, threads)) is decode_record:
            to_record = our_reader(options).decode
        yield from batches_of(file, "item", chain(first, [None], items), to_record)


def _lines(file: InputFile) -> Numbered[bytes]:
    number = 0
    for lines in file.line_blocks():
        for line in lines:
            number += 1
            if (item := line.strip()) not in (b"", b"null"):
                yield number, item
        yield None


def _items(file: InputFile) -> Numbered[bytes]:
    number = 0
    for values in _values(file):
        try:
            items = [json.dumps(item).encode() for value in values for item in _unwrapped(value)]
        except (KeyError, TypeError, AttributeError, RecursionError) as error:
            raise BurstwatchError(f"the page after item {number} is not as its API writes it") from error
        yield from enumerate(items, number + 1)
        number += len(items)
        if number:
            yield None


def _values(file: InputFile) -> Iterator[list[Any]]:
    """The values at the top of the file or in its outer array, as many at a time as have been read."""
    text, lines_before, complaint = "", 0, ""
    for block in codecs.iterdecode(file.blocks(), "utf-8", errors="surrogateescape"):
        text += block
        values, start, complaint = [], 0, ""
        while (start := _BETWEEN_VALUES.match(text, start).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, start = _decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                complaint = f"line {lines_before + error.lineno} is not JSON: {error.msg}"
                break
            except (ValueError, RecursionError) as error:
                raise BurstwatchError("its JSON is nested too deeply or has too long a number") from error
            values.append(value)
        yield values
        lines_before += text.count("\n", 0, start)
        text = text[start:]
        if len(text) > MAX_VALUE_BYTES:
            limit = f"{MAX_VALUE_BYTES // 10**6} MB"
            raise BurstwatchError(
                f"a JSON value is broken or over {limit}: write one post a line, as `jq -c` does"
            )
    if complaint:
        raise BurstwatchError(complaint)


def _is_page(value: dict[str, Any]) -> bool:
    return "post_stream" in value or value.get("kind") == "Listing" or _listed(value) is not None


def _listed(value: dict[str, Any]) -> list[Any] | None:
    lists = (value[key] for key in LIST_KEYS if isinstance(value.get(key), list))
    return None if any(key in value for key in POST_KEYS) else next(lists, None)


def _unwrapped(value: Any) -> Iterator[Any]:
    if not isinstance(value, dict) or not _is_page(value):
        yield from () if value is None else (value,)
    elif "post_stream" in value:
        yield from discourse.in_topic(value)
    elif value.get("kind") == "Listing":
        yield from reddit.listed(value)
    else:
        yield from filter(None, _listed(value) or ())

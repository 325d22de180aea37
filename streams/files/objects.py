"""Posts that are already in memory: data frames, dicts and `Post` objects. They are read as files are."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import msgspec

from detection.records import Post, Record
from streams.codec import InvalidRecord
from streams.files.batches import BATCH_RECORDS, FileBatch, batches_of
from streams.files.json_items import SAMPLE_ITEMS
from streams.files.json_records import our_reader
from streams.files.json_shapes import choose_mapping, json_cell
from streams.files.options import ReadOptions
from streams.files.reading import arrange
from streams.files.threads import Threads
from streams.formats.rows import Columns


class _InMemory(msgspec.Struct):
    name: str

    def advance(self) -> int:
        return 0


def is_frame(source: object) -> bool:
    """Without importing either library."""
    return any(
        kind.__name__ in ("DataFrame", "LazyFrame") and kind.__module__.startswith(("pandas", "polars"))
        for kind in type(source).__mro__
    )


def read_frame(frame: Any, options: ReadOptions) -> Iterator[FileBatch]:
    """As a CSV file with the same cells. Rows are counted from 0, as both libraries do."""
    header, rows = _pandas_rows(frame) if hasattr(frame, "iloc") else _polars_rows(frame.lazy().collect())
    columns = Columns(header, options.columns, options.dates)

    def to_post(row: Sequence[Any]) -> Post | None:
        cells = [value if type(value) is str else _cell(value) for value in row]
        return columns.post(cells) if any(cells) else None

    return arrange(batches_of(_InMemory("the frame"), "row", enumerate(rows), to_post), options, Threads())


def read_objects(items: Iterator[Any], options: ReadOptions) -> Iterator[FileBatch]:
    """As a file of JSON lines with the same objects, counted from 0. The caller's own are left unchanged."""
    first, threads = list(islice(items, SAMPLE_ITEMS)), Threads()
    ours = our_reader(options).decode
    others: Callable[[bytes], Record | None] = ours
    if sample := [dict.fromkeys(map(str, item)) for item in first if isinstance(item, Mapping)]:
        others = choose_mapping(sample, options, threads, may_be_ours=False)

    def to_record(item: Any) -> Record | None:
        if not isinstance(item, Post | Mapping):
            raise InvalidRecord("bad_field", f"a post is a Post or a dict, not {type(item).__name__}")
        try:
            payload = _encode(item)
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidRecord("bad_field", str(error)) from None
        return ours(payload) if isinstance(item, Post) else others(payload)

    batches = batches_of(_InMemory("the posts"), "item", enumerate(chain(first, items)), to_record)
    return arrange(batches, options, threads)


def _pandas_rows(frame: Any) -> tuple[list[str], Iterable[Sequence[Any]]]:
    # An index with a name is a column, and often the date or the id.
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    parts = (frame.iloc[start : start + BATCH_RECORDS] for start in range(0, len(frame), BATCH_RECORDS))
    rows = (part.astype(object).where(part.notna(), None).to_numpy().tolist() for part in parts)
    return list(map(str, frame.columns)), chain.from_iterable(rows)


def _polars_rows(frame: Any) -> tuple[list[str], Iterable[Sequence[Any]]]:
    return frame.columns, frame.iter_rows()


def _cell(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, dict):
        return json_cell(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _builtin(value: Any) -> Any:
    """For the scalars of numpy and pandas, and whatever else JSON lacks."""
    if isinstance(value, Mapping):
        return dict(value)
    return None if str(value) in ("<NA>", "NaT", "nan") else str(value)


_encode = msgspec.json.Encoder(enc_hook=_builtin).encode

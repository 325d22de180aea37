"""Our own JSON lines: the records of the posts topic, one a line."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import filterfalse
from typing import Any

import msgspec

from detection.records import Record
from streams.codec import MILLISECONDS_FROM, InvalidRecord
from streams.files.batches import BATCH_RECORDS, FileBatch
from streams.files.input_file import InputFile
from streams.files.json_records import RecordReader, our_reader
from streams.files.options import ReadOptions

# An unusual line makes only so many be decoded one by one. They also fit the processor's cache.
LINES_AT_ONCE = 500


def read_records(file: InputFile, options: ReadOptions) -> Iterator[FileBatch]:
    reader, number = our_reader(options), 0
    for block in file.line_blocks():
        now = time.time()
        for lines in _slices(block, BATCH_RECORDS):
            batch = FileBatch(progress=file.advance())
            for some in _slices(lines, LINES_AT_ONCE):
                batch.records += reader.decode_all(some, now) or _one_by_one(
                    reader, some, number, now, file, batch
                )
                number += len(some)
            yield batch


def _one_by_one(
    reader: RecordReader, lines: list[bytes], lines_before: int, now: float, file: InputFile, batch: FileBatch
) -> Iterator[Record]:
    for number, line in enumerate(lines, lines_before + 1):
        try:
            yield reader.decode(line, now)
        except InvalidRecord as error:
            if line.strip():
                batch.dead_letters.append(error.dead_letter(file.name, f"line {number}", line.rstrip()))


def _slices(lines: list[bytes], size: int) -> Iterator[list[bytes]]:
    return (lines[start : start + size] for start in range(0, len(lines), size))


class _Dated(msgspec.Struct, gc=False):
    created_at: datetime | float
    burstwatch: None = None


def in_time_order(line_blocks: Iterable[list[bytes]]) -> bool:
    """Whether a glance at the dates, cheaper than a sort, proves that these are posts in order."""
    decode = msgspec.json.Decoder(_Dated).decode
    times: list[Any] = []
    for lines in line_blocks:
        try:
            times = times[-1:] + [post.created_at for post in map(decode, filterfalse(bytes.isspace, lines))]
            if times != sorted(times) or _changes_unit(times):
                return False
        except (ValueError, TypeError, RecursionError):
            return False
    return True


def _changes_unit(times: list[Any]) -> bool:
    return bool(times) and isinstance(times[0], float) and times[0] < MILLISECONDS_FROM <= times[-1]

"""Our own JSON lines: the records of the posts topic, one a line."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from streams.codec import MILLISECONDS_FROM, InvalidRecord, decode_record
from streams.files.batches import BATCH_RECORDS, FileBatch
from streams.files.input_file import InputFile


def read_records(file: InputFile) -> Iterator[FileBatch]:
    number = 0
    for lines in file.line_blocks():
        now = time.time()
        for start in range(0, len(lines), BATCH_RECORDS):
            batch = FileBatch(progress=file.advance())
            for line in lines[start : start + BATCH_RECORDS]:
                number += 1
                try:
                    batch.records.append(decode_record(line, now))
                except InvalidRecord as error:
                    if line.strip():
                        batch.dead_letters.append(error.dead_letter(file.name, f"line {number}", line))
            yield batch


class _Dated(msgspec.Struct, gc=False):
    created_at: datetime | float
    burstwatch: None = None


def in_time_order(line_blocks: Iterable[list[bytes]]) -> bool:
    """Whether a glance at the dates, cheaper than a sort on disk, proves that these are posts in order."""
    decode = msgspec.json.Decoder(_Dated).decode
    times: list[Any] = []
    for lines in line_blocks:
        try:
            times = times[-1:] + [post.created_at for post in map(decode, filter(None, lines))]
            if times != sorted(times) or _changes_unit(times):
                return False
        except (ValueError, TypeError, RecursionError):
            return False
    return True


def _changes_unit(times: list[Any]) -> bool:
    return bool(times) and isinstance(times[0], float) and times[0] < MILLISECONDS_FROM <= times[-1]

"""The unit in which posts leave a file."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from msgspec import Struct

from detection.errors import BurstwatchError
from detection.messages import DeadLetter
from detection.records import Post, Record
from streams.codec import InvalidRecord, sendable

BATCH_RECORDS = 20_000

Item = TypeVar("Item")
# Items with their line or number. None ends the batch, since reading the next item may block.
Numbered = Iterable[tuple[int, Item] | None]


class FileBatch(Struct, gc=False):
    """Either list may be empty."""

    records: list[Record] = []
    dead_letters: list[DeadLetter] = []
    # How many bytes of the files, as stored, this batch stands for.
    progress: int = 0


class Origin(Protocol):
    name: str

    def advance(self) -> int:
        """How many stored bytes have been read since the last call."""


def batches_of(
    file: Origin, unit: str, items: Numbered[Item], to_record: Callable[[Item], Record | None]
) -> Iterator[FileBatch]:
    batch = FileBatch()
    for numbered in items:
        if numbered:
            number, item = numbered
            try:
                if record := to_record(item):
                    batch.records.append(
                        sendable(record, time.time()) if isinstance(record, Post) else record
                    )
            except BurstwatchError as error:
                raise BurstwatchError(f"{unit} {number}: {error}") from error
            except InvalidRecord as error:
                payload = item if isinstance(item, bytes) else repr(item).encode()
                batch.dead_letters.append(error.dead_letter(file.name, f"{unit} {number}", payload))
        if not numbered or len(batch.records) + len(batch.dead_letters) == BATCH_RECORDS:
            batch.progress = file.advance()
            yield batch
            batch = FileBatch()
    yield batch

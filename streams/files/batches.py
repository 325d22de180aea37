"""The unit in which posts leave a file."""

from msgspec import Struct

from detection.messages import DeadLetter
from detection.records import Record

BATCH_RECORDS = 20_000
BATCH_BYTES = 4_000_000


class FileBatch(Struct, gc=False):
    """Either list may be empty."""

    records: list[Record] = []
    dead_letters: list[DeadLetter] = []
    # How many bytes of the files, as stored, this batch stands for.
    progress: int = 0

"""Counts the records of files, and names on the terminal those that are skipped."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from burstwatch import terminal
from detection.errors import BurstwatchError
from detection.messages import DeadLetter
from detection.records import Record
from streams.files import FileBatch

# Further records that are skipped for the same reason are only counted.
NAMED_SKIPS = 20


class Tally:
    """How many records were read, and how many skipped for each reason."""

    def __init__(self) -> None:
        self.read = 0
        self.skipped: Counter[str] = Counter()

    def records(self, batches: Iterable[FileBatch]) -> Iterator[list[Record]]:
        for batch in batches:
            self.count(batch)
            yield batch.records

    def count(self, batch: FileBatch) -> None:
        self.read += len(batch.records) + len(batch.dead_letters)
        for letter in batch.dead_letters:
            self._skip(letter, f"{letter.source}, {letter.position}")

    def rejected(self, letters: Sequence[DeadLetter]) -> None:
        """For what the agents refuse. They do not know its line, so its first fields must name it."""
        for letter in letters:
            self._skip(letter, letter.payload[:80])

    def close(self) -> None:
        if self.skipped:
            reasons = ", ".join(f"{count:,} {label}" for label, count in self.skipped.most_common())
            terminal.note(f"Skipped {self.skipped.total():,} of {self.read:,} records: {reasons}.")
            if self.skipped.total() == self.read:
                raise BurstwatchError("no record could be used")

    def _skip(self, letter: DeadLetter, place: str) -> None:
        label = letter.reason.partition(":")[0]
        self.skipped[label] += 1
        if self.skipped[label] <= NAMED_SKIPS:
            terminal.note(f"{place}: {letter.reason}")

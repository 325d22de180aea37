"""Counts the records of files, and names those that are skipped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from operator import attrgetter

from burstwatch import terminal
from detection.errors import BurstwatchError
from detection.messages import DeadLetter
from detection.output import Output
from detection.records import Post, Record
from streams.files import FileBatch

# Further records that are skipped for the same reason are only counted.
NAMED_SKIPS = 20


class Tally:
    """How many records were read, how many skipped for each reason, and what the detector made use of."""

    def __init__(
        self, note: Callable[[str], None] = terminal.note, on_skip: Callable[[DeadLetter], None] | None = None
    ) -> None:
        """With `on_skip`, which hears of every skipped record, only the first of each reason is named."""
        self.read = 0
        self.skipped: Counter[str] = Counter()
        self.first_skipped: dict[str, DeadLetter] = {}
        # These four are known only if `took` is called.
        self.boards: Counter[str] = Counter()
        self.duplicates = 0
        self.first_at, self.last_at = inf, -inf
        self.note = note
        self._on_skip = on_skip

    def records(self, batches: Iterable[FileBatch]) -> Iterator[list[Record]]:
        for batch in batches:
            self.count(batch)
            yield batch.records

    def count(self, batch: FileBatch) -> None:
        self.read += len(batch.records) + len(batch.dead_letters)
        for letter in batch.dead_letters:
            self._skip(letter, f"{letter.source}, {letter.position}")

    def rejected(self, letters: Sequence[DeadLetter]) -> None:
        """Counts records that the agents refused. Their line is unknown, so their start is shown."""
        for letter in letters:
            self._skip(letter, letter.payload[:80])

    def took(self, records: Sequence[Record], output: Output) -> None:
        self.duplicates += output.duplicates
        if posts := [record for record in records if type(record) is Post]:
            self.boards.update(map(attrgetter("board"), posts))
            times = list(map(attrgetter("created_at"), posts))
            self.first_at, self.last_at = min(self.first_at, min(times)), max(self.last_at, max(times))

    def close(self) -> None:
        if self.skipped:
            reasons = ", ".join(f"{count:,} {label}" for label, count in self.skipped.most_common())
            self.note(f"Skipped {self.skipped.total():,} of {self.read:,} records: {reasons}.")
            if self.skipped.total() == self.read:
                first = next(iter(self.first_skipped.values()))
                raise BurstwatchError(f"no record could be used; the first is {first.reason}")

    def _skip(self, letter: DeadLetter, place: str) -> None:
        label = letter.reason.partition(":")[0]
        self.skipped[label] += 1
        self.first_skipped.setdefault(label, letter)
        if self._on_skip:
            self._on_skip(letter)
        if self.skipped[label] <= (1 if self._on_skip else NAMED_SKIPS):
            self.note(f"{place}: {letter.reason}")

"""Files through the pipeline, with their events or a ranked table on the terminal."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from burstwatch import terminal
from burstwatch.running import play
from burstwatch.settings import Settings
from burstwatch.summary import Summary
from burstwatch.web.report import check_destination, write_report
from detection.errors import BurstwatchError
from detection.messages import DeadLetter, Event
from detection.records import Record
from streams.files import FileBatch, ReadOptions, read_batches
from streams.local import Listeners
from streams.topics import DEAD_LETTERS, EVENTS

# Further records that are skipped for the same reason are only counted.
NAMED_SKIPS = 20


class Tally:
    """How many records were read, and how many skipped for each reason."""

    def __init__(self) -> None:
        self.read = 0
        self.skipped: Counter[str] = Counter()

    def records(self, batches: Iterable[FileBatch]) -> Iterator[list[Record]]:
        for batch in batches:
            self.read += len(batch.records) + len(batch.dead_letters)
            for letter in batch.dead_letters:
                self._skip(letter, f"{letter.source}, {letter.position}")
            yield batch.records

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


def replay_files(
    files: Sequence[str],
    settings: Settings,
    options: ReadOptions,
    *,
    as_json: bool,
    top: int,
    report: Path | None = None,
) -> None:
    tally, summary = Tally(), Summary()
    if report:
        check_destination(report, files)

    def on_events(events: Sequence[Event]) -> None:
        if as_json:
            _print_json(events)
        if report or not as_json:
            summary.add(events)

    listeners: Listeners = {EVENTS: on_events, DEAD_LETTERS: tally.rejected}
    with terminal.progress_bar("Replaying", shown=not (as_json and sys.stdout.isatty())) as on_progress:
        play(tally.records(read_batches(files, options, on_progress)), settings, listeners)
    tally.close()
    if not as_json:
        _print_table(summary.ranked(), top, tally.read - tally.skipped.total())
    if report:
        write_report(report, summary, files)
        terminal.note(f"Wrote {report}.")


def _print_json(events: Sequence[Event]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(events))
    sys.stdout.buffer.flush()


def _print_table(topics: list[Event], top: int, posts: int) -> None:
    if topics:
        terminal.out.print(terminal.topic_table(topics[:top]), "")
    emergencies = sum(topic.type == "emergency" for topic in topics)
    more = f" Showing the first {top}; --top shows more." if len(topics) > top else ""
    terminal.out.print(f"Posts: {posts:,}. Topics: {len(topics):,}. Emergencies: {emergencies:,}.{more}")

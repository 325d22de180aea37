"""Files through the pipeline, with their events or a ranked table on the terminal."""

import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec

from burstwatch import terminal
from burstwatch.findings import Findings
from burstwatch.running import play
from burstwatch.settings import Settings
from burstwatch.tally import Tally
from burstwatch.web.reading import describe
from burstwatch.web.report import check_destination, write_report
from detection.messages import Event
from streams.files import ReadOptions, read_batches
from streams.local import Listeners
from streams.topics import DEAD_LETTERS, EVENTS


def replay_files(
    files: Sequence[str],
    settings: Settings,
    options: ReadOptions,
    *,
    as_json: bool,
    top: int,
    report: Path | None = None,
) -> None:
    tally, findings = Tally(), Findings()
    if report:
        check_destination(report, files)

    def on_events(events: Sequence[Event]) -> None:
        if as_json:
            _print_json(events)
        if report or not as_json:
            findings.add(events)

    listeners: Listeners = {EVENTS: on_events, DEAD_LETTERS: tally.rejected}
    with terminal.progress_bar("Replaying", shown=not (as_json and sys.stdout.isatty())) as on_progress:
        batches = tally.records(read_batches(files, options, on_progress))
        play(
            batches,
            settings,
            listeners,
            is_sorted=not options.as_is,
            on_output=tally.took if report else None,
        )
    tally.close()
    if not as_json:
        _print_table(findings.ranked(), top, tally.read - tally.skipped.total())
    if report:
        write_report(report, findings, describe(files, tally, settings, options.given()))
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

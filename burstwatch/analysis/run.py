"""Posts through the pipeline, and what comes of it: events, a ranked table, a report and tables."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from burstwatch import terminal
from burstwatch.analysis.findings import Findings
from burstwatch.analysis.result import prepare_folder
from burstwatch.analysis.span import Span
from burstwatch.analysis.tabulating import Tabulator
from burstwatch.analysis.tally import Tally
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.messages import Event
from detection.output import Output
from detection.records import Record
from streams.files import FileBatch, ReadOptions, read_batches
from streams.local import Listeners
from streams.topics import DEAD_LETTERS, EVENTS, TOPICS


def run_replay(
    batches: Iterable[FileBatch],
    settings: Settings,
    span: Span,
    tally: Tally,
    findings: Findings | None,
    on_events: Callable[[Sequence[Event]], None],
    *,
    is_sorted: bool,
    observers: Sequence[Callable[[Sequence[Record], Output], None]] = (),
) -> None:
    """`findings` gets every event, and `on_events` those of the span, as they come."""

    def note(events: Sequence[Event]) -> None:
        if findings:
            findings.add(events)
        on_events(list(filter(span.holds, events)))

    def observe(records: Sequence[Record], output: Output) -> None:
        for observer in observers:
            observer(records, output)

    records: Iterator[list[Record]] = span.closed(tally.records(span.cut(batches)))
    listeners: Listeners = {EVENTS: note, DEAD_LETTERS: tally.rejected}
    if findings:
        listeners = {**listeners, TOPICS: findings.note_forgetting}
    play(records, settings, listeners, is_sorted=is_sorted, on_output=observe if observers else None)
    tally.close()
    if span.is_empty:
        tally.note("No post lies between `since` and `until`.")


def replay_files(
    files: Sequence[str],
    settings: Settings,
    options: ReadOptions,
    span: Span,
    *,
    as_json: bool,
    top: int,
    report: Path | None = None,
    tables: Path | None = None,
) -> None:
    tally, tabulator, observers = Tally(), Tabulator(settings, span), []
    findings = Findings(span.holds)
    if report:
        from burstwatch.web.reading import describe
        from burstwatch.web.report import check_destination, write_report

        check_destination(report, files)
        observers.append(tally.took)
    if tables:
        prepare_folder(tables)
        observers.append(tabulator.took)

    # With only --json the input may be an endless pipe, so topics are not kept in memory.
    kept = findings if observers or not as_json else None
    on_events = _print_json if as_json else lambda _events: None
    with terminal.progress_bar("Replaying", shown=not (as_json and sys.stdout.isatty())) as on_progress:
        batches = read_batches(files, options, on_progress)
        run_replay(
            batches, settings, span, tally, kept, on_events, is_sorted=not options.as_is, observers=observers
        )
    # The files come first, since a pipe that closes early, as into `head`, ends the command.
    if report:
        flags = options.given() | {"since": span.since, "until": span.until}
        write_report(report, findings, describe(files, tally, settings, flags))
        terminal.note(f"Wrote {report}.")
    if tables:
        tabulator.result(findings.ranked(), [], []).to_csv(tables)
        terminal.note(f"Wrote the tables to {tables}.")
    if not as_json:
        _print_table(findings.ranked(), top, tally.read - tally.skipped.total())


def _print_json(events: Sequence[Event]) -> None:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(events))
    sys.stdout.buffer.flush()


def _print_table(topics: list[Event], top: int, posts: int) -> None:
    if topics:
        terminal.out.print(terminal.topic_table(topics[:top]), "")
    emergencies = sum(topic.type == "emergency" for topic in topics)
    more = f" Showing the first {top}; --top shows more." if len(topics) > top else ""
    terminal.out.print(f"Posts: {posts:,}. Topics: {len(topics):,}. Emergencies: {emergencies:,}.{more}")

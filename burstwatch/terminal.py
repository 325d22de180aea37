"""What people see in a terminal. What strangers wrote is shown as text, never as markup or control codes."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from detection.messages import Event, Mention

COLOURS = {"emergency": "bold red", "popular": "yellow", "general": "dim"}
BARS = "▁▂▃▄▅▆▇█"
SHOWN_TERMS = 5
SHOWN_DAYS = 14

# Control characters, line separators, and the marks that reorder the text after them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)
# With JSON logs this logger has a handler and takes the notes, so that standard error holds only JSON.
notes = logging.getLogger("burstwatch.notes")


def plain(text: str) -> str:
    """On one line, and unable to move the cursor or restyle what follows."""
    return _UNSAFE.sub(" ", text)


def note(message: str, level: int = logging.WARNING) -> None:
    """A line on standard error, above the progress bar if there is one."""
    if notes.handlers:
        notes.log(level, "%s", message)
    else:
        err.print(plain(message), soft_wrap=True)


def sparkline(values: list[float]) -> str:
    peak = max(values, default=0) or 1
    return "".join(BARS[round(max(value, 0) / peak * (len(BARS) - 1))] for value in values)


def event_line(event: Event) -> Text:
    change = f"{event.relabel.previous} → {event.type}: {event.relabel.reason}" if event.relabel else ""
    return Text.assemble(
        (f"{event.at:%Y-%m-%d %H:%M}  ", "dim"),
        (f"{event.type:<9}", COLOURS[event.type]),
        f"  {event.change:<7}  ",
        (plain(event.board), "cyan"),
        f"  {plain(event.headline)}  ",
        (f"[{_terms(event)}]", "dim"),
        (f"  {plain(change)}" if change else "", "italic"),
    )


def mention_line(mention: Mention) -> Text:
    title = mention.title if mention.title and mention.excerpt not in mention.title else ""
    return Text.assemble(
        (f"{mention.created_at.astimezone(UTC):%Y-%m-%d %H:%M}  ", "dim"),
        (f"{'mention':<9}  {plain(mention.term):<7}  ", "magenta"),
        (plain(mention.board), "cyan"),
        plain(f"  {title and title + ': '}{mention.excerpt}"),
        (plain(f"  {mention.url}") if mention.url else "", "dim"),
    )


def topic_table(events: Iterable[Event]) -> Table:
    table = Table(
        Column("Type", no_wrap=True),
        Column("Started (UTC)", no_wrap=True),
        Column("Board", max_width=16, overflow="fold"),
        Column("Posts", justify="right", no_wrap=True),
        Column("Topic", ratio=1, overflow="fold"),
        box=None,
        pad_edge=False,
        expand=True,
    )
    for event in events:
        table.add_row(
            Text(event.type, COLOURS[event.type]),
            Text.assemble(
                f"{event.started_at:%Y-%m-%d %H:%M}\n", sparkline(event.series.values[:SHOWN_DAYS])
            ),
            Text(plain(event.board), "cyan"),
            f"{event.post_count:,}",
            Text.assemble(plain(event.headline), "\n", (_terms(event), "dim")),
        )
    return table


@contextmanager
def progress_bar(title: str, *, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Yields a call that takes the work done and the work in all. Shows nothing but on a terminal."""
    if not (shown and err.is_terminal):
        yield lambda _done, _total: None
        return
    from rich.progress import Progress

    with Progress(console=err, transient=True, redirect_stdout=False, refresh_per_second=4) as progress:
        task = progress.add_task(title, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total or None)


def _terms(event: Event) -> str:
    return plain(", ".join(term.term for term in event.terms[:SHOWN_TERMS]))

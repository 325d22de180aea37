"""An explanation from a store or from files, and how it looks in a terminal."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from rich.table import Column, Table
from rich.text import Text

from burstwatch import terminal
from burstwatch.explanations.lookup import look_up
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from detection.messages import BurstyTerm
from detection.paper.explanation import Explanation
from detection.records import Post, Record, Tick
from detection.text import term_key
from streams.files import ReadOptions, read_batches

BAR_WIDTH = 30
SHOWN_BURSTS = 10
SHOWN_NAMES = 20


def from_store(settings: Settings, board: str, name: str, is_user: bool) -> Explanation:
    async def read() -> Explanation:
        async with open_store(settings) as store:
            return await look_up(store, board, settings.of(board), name, is_user)

    return asyncio.run(read())


def from_files(
    files: Sequence[str],
    options: ReadOptions,
    until: float | None,
    settings: Settings,
    board: str,
    name: str,
    is_user: bool,
) -> tuple[Explanation, list[BurstyTerm]]:
    """Replays the board's posts. Also returns the message that opened each burst of the term on the way."""
    from burstwatch.analysis.tally import Tally
    from burstwatch.runtime.running import play
    from state.sqlite import SqliteStore
    from streams.topics import DEAD_LETTERS, TERMS

    tally, store, key = Tally(), SqliteStore(), term_key(name)
    bursts: list[BurstyTerm] = []

    def keep(terms: Sequence[BurstyTerm]) -> None:
        bursts.extend(term for term in terms if term.change == "opened" and term_key(term.term) == key)

    async def read() -> Explanation:
        async with aclosing(store):
            return await look_up(store, board, settings.of(board), name, is_user)

    with terminal.progress_bar("Replaying") as on_progress:
        posts = _posts_of(board, until, tally.records(read_batches(files, options, on_progress)))
        play(posts, settings, {DEAD_LETTERS: tally.rejected} | ({} if is_user else {TERMS: keep}), store)
    tally.close()
    return asyncio.run(read()), bursts


def _posts_of(board: str, until: float | None, batches: Iterator[list[Record]]) -> Iterator[list[Record]]:
    """If the files go on past `until`, the board's clock is moved there."""
    boards: set[str] = set()
    has_begun = goes_on = False
    for records in batches:
        boards.update(record.board for record in records)
        own = [record for record in records if record.board == board]
        due = [
            post for post in own if until is None or not isinstance(post, Post) or post.created_at <= until
        ]
        has_begun, goes_on = has_begun or bool(due), goes_on or len(due) < len(own)
        yield due
    if board not in boards:
        others = f"; there are: {', '.join(map(repr, sorted(boards)[:SHOWN_NAMES]))}" if boards else ""
        raise BurstwatchError(f"no post is on the board {board!r}{others}")
    if not has_begun:
        raise BurstwatchError(f"the first post on {board!r} is later than --at")
    if until and goes_on:
        yield [Tick(board, until)]


def show(explanation: Explanation, bursts: Sequence[BurstyTerm], days: int) -> None:
    name, board = terminal.plain(explanation.name), terminal.plain(explanation.board)
    title = Text.assemble(
        (name, "bold"), " on ", (board, "cyan"), f", at {explanation.at:%Y-%m-%d %H:%M} UTC"
    )
    terminal.out.print(title, "", _chart(explanation, days), "", *explanation.reasons, sep="\n")
    if explanation.community:
        terminal.out.print(
            terminal.plain(f"In a community with {', '.join(explanation.community[:SHOWN_NAMES])}.")
        )
    if bursts:
        terminal.out.print(f"\nBursts in these posts: {len(bursts)}. To look at one, give its time to --at.")
    for burst in bursts[-SHOWN_BURSTS:]:
        uses = f"{burst.observed:g} uses against {burst.expected:g} expected"
        terminal.out.print(f"  {burst.at:%Y-%m-%dT%H:%M:%S}  {burst.kind:<6}  Sum {burst.sum:.0f}, {uses}")


def _chart(explanation: Explanation, days: int) -> Table:
    """A bar for each day. Each segment's figures stand on its last day."""
    numbers = (Column(title, justify="right") for title in ("Sum", "Dev", "Score"))
    table = Table("Day", Column("Count", justify="right"), "", *numbers, "", box=None, pad_edge=False)
    shown = explanation.days[-max(days, explanation.span_days + 1) :]
    peak = max(day.count for day in shown) or 1
    for age, day in zip(range(len(shown) - 1, -1, -1), shown, strict=True):
        segment = next(
            (each for each in explanation.segments if each.first_day <= day.day <= each.last_day), None
        )
        bar = Text("█" * round(BAR_WIDTH * day.count / peak) or "▏" * bool(day.count))
        bar.stylize("red" if segment and segment.is_bursty else "cyan")
        figures = ["", "", "", "" if age else "so far"]
        if segment and segment.last_day == day.day:
            figures = [
                f"{segment.sum:.0f}",
                f"{segment.dev:.2f}",
                f"{segment.score:.2f}",
                "bursty" * segment.is_bursty,
            ]
        table.add_row(
            str(day.day), f"{day.count:,}", bar, *figures, style="dim" if age > explanation.span_days else ""
        )
    return table

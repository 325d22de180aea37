"""Summaries in a terminal."""

from collections.abc import Sequence

from rich.text import Text

from burstwatch.terminal import out, plain, sparkline
from detection.summary.model import BoardSummary
from detection.summary.wording import Entry, counted, dates, gist, lead, overview, sections
from streams.sinks.wording import safe_link

# The first boards get sections. The next get a line or two, as does any with an incident or a mention.
BOARDS_IN_FULL, BOARDS_IN_BRIEF = 3, 15
ENTRIES_ALONE, ENTRIES_AMONG_OTHERS = 5, 3
SHOWN_DAYS = 31


def show(summaries: Sequence[BoardSummary]) -> None:
    if len(summaries) == 1:
        _in_full(summaries[0], f", {dates(summaries[0])}", ENTRIES_ALONE)
        return
    out.print(Text.assemble((f"{dates(summaries[0])}: ", "bold"), overview(summaries)), soft_wrap=True)
    notable = [summary for summary in summaries if not summary.is_dull]
    left_out = 0
    for place, summary in enumerate(notable):
        if place <= BOARDS_IN_FULL:
            out.print()
        if place < BOARDS_IN_FULL:
            _in_full(summary, "", ENTRIES_AMONG_OTHERS)
        elif place < BOARDS_IN_FULL + BOARDS_IN_BRIEF or summary.incidents or summary.mentions:
            out.print(_heading(summary, ""), soft_wrap=True)
            if first := lead(summary):
                out.print(Text(f"  {plain(first)}", "dim"), no_wrap=True, overflow="ellipsis")
        else:
            left_out += 1
    dull = len(summaries) - len(notable)
    rest = [f"Smaller news on {counted(left_out, 'more board')}."] * bool(left_out)
    rest += [f"Nothing stands out on {counted(dull, 'board')}."] * bool(dull and notable)
    if rest or len(notable) > BOARDS_IN_FULL:
        out.print(Text("\n" + " ".join([*rest, "--board NAME shows one in full."]), "dim"))


def _heading(summary: BoardSummary, when: str) -> Text:
    return Text.assemble((plain(summary.board), "bold cyan"), (f"{when}: ", "bold"), gist(summary))


def _in_full(summary: BoardSummary, when: str, most: int) -> None:
    out.print(_heading(summary, when), soft_wrap=True)
    if 2 < len(summary.days) <= SHOWN_DAYS and not summary.is_dull:
        out.print(Text(f"  Posts by day  {sparkline([day.post_count for day in summary.days])}", "dim"))
    for section in sections(summary, most):
        more = f" ({len(section.entries)} of {len(section.entries) + section.left_out:,})" * bool(
            section.left_out
        )
        out.print(Text.assemble("\n  " if when else "  ", (section.title, "bold"), (more, "dim")))
        for entry in section.entries:
            for number, line in enumerate(_entry(entry).wrap(out, max(out.width - 6, 20))):
                line.rstrip()
                out.print(Text("      " if number else "    ") + line, soft_wrap=True)
            if link := safe_link(entry.url):
                out.print(Text(f"      {link}", "dim"), soft_wrap=True)


def _entry(entry: Entry) -> Text:
    return Text.assemble(
        (entry.label and f"{plain(entry.label)}: ", "bold red" if entry.is_urgent else "yellow"),
        plain(entry.text),
        (entry.detail and f"  · {plain(entry.detail)}", "dim"),
        (entry.quotation and f"\n“{plain(entry.quotation)}”", "italic"),
    )

"""Summaries as a short message for a chat or a mail."""

from collections.abc import Sequence
from typing import NamedTuple

from detection.summary.model import BoardSummary
from detection.summary.wording import Section, counted, dates, gist, lead, overview, sections
from streams.sinks.wording import inert, safe_link

# Discord takes 2,000 characters, the least of the common services.
MAX_LENGTH = 1800
_ENTRIES, _LINES_FOR_BOARDS, _TEXT_LENGTH = 2, 10, 120


class Digest(NamedTuple):
    """Both are safe to show. On a dull day `text` is one line."""

    title: str
    text: str


def digest(summaries: Sequence[BoardSummary], page_url: str | None = None) -> Digest:
    """Takes at least one summary, in the order of `summarise`."""
    first, *others = summaries
    if others:
        title, opening = f"Summary of {dates(first)}", overview(summaries)
        notable = [summary for summary in summaries if not summary.is_dull]
        blocks = [_board(summary) for summary in notable]
    else:
        title, opening = f"Summary of {inert(first.board)}, {dates(first)}", gist(first)
        blocks = list(map(_section, sections(first, _ENTRIES)))
    shown, length = [opening], len(opening)
    for block in blocks[:_LINES_FOR_BOARDS]:
        if (length := length + len(block) + 2) > MAX_LENGTH:
            break
        shown.append(block)
    if left_out := len(blocks) + 1 - len(shown):
        shown.append(f"And {counted(left_out, 'more board' if others else 'more section')}.")
    return Digest(title, "\n\n".join(shown + ([page_url] if page_url and blocks else [])))


def _board(summary: BoardSummary) -> str:
    return "\n".join(filter(None, [f"{inert(summary.board)}: {gist(summary)}", _cut(lead(summary))]))


def _section(section: Section) -> str:
    lines = [section.title + (f" ({len(section.entries) + section.left_out:,})" if section.left_out else "")]
    for entry in section.entries:
        label, detail = entry.label and f"{inert(entry.label)}: ", entry.detail and f" ({_cut(entry.detail)})"
        lines.append(f"• {label}{_cut(entry.text)}{detail} {safe_link(entry.url) or ''}".rstrip())
    return "\n".join(lines)


def _cut(text: str) -> str:
    return inert(text[:_TEXT_LENGTH]) + "…" * (len(text) > _TEXT_LENGTH)

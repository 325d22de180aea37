"""Summaries as one page to send or print. It has no script, and strangers' words are only ever text nodes."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from burstwatch.terminal import plain
from burstwatch.web.document import csp_hash
from burstwatch.writing import writing
from detection.summary.model import BoardSummary
from detection.summary.wording import (
    Entry,
    Section,
    all_incidents,
    counted,
    dates,
    gist,
    lead,
    overview,
    sections,
    volume,
)
from streams.sinks.wording import safe_link

# Further boards are folded, and stay so in print.
BOARDS_IN_FULL = 8
ENTRIES_ALONE, ENTRIES_AMONG_OTHERS = 10, 5
INCIDENTS_ON_TOP, LABELLED_DAYS = 20, 14


def write_report(path: Path, summaries: Sequence[BoardSummary]) -> None:
    with writing(path):
        path.write_text(report(summaries), encoding="utf-8", newline="\n")


def report(summaries: Sequence[BoardSummary]) -> str:
    first, style = summaries[0], files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    is_alone = len(summaries) == 1
    name = first.board if is_alone else counted(len(summaries), "board")
    policy = f"default-src 'none'; style-src {csp_hash(style)}"
    sheet = Element("style")
    sheet.text = style
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": policy}),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("meta", name="referrer", content="no-referrer"),
        _tag("title", f"{name}, {dates(first)}"),
        sheet,
    )
    header = _tag(
        "header",
        _tag("p", dates(first), kind="dates"),
        _tag("h1", name),
        _tag("p", gist(first) if is_alone else overview(summaries), kind="gist"),
    )
    zones = ", ".join(sorted({summary.timezone for summary in summaries}))
    footer = _tag(
        "footer",
        f"Made by burstwatch. Days are those of {zones}. The usual is the median of the same weekdays in the "
        "four weeks before. A thread waits if only its author has written in it.",
    )
    main = _tag("main", *(_board(first, ENTRIES_ALONE, "h2") if is_alone else _boards(summaries)))
    page = _tag("html", head, _tag("body", header, main, footer), lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _boards(summaries: Sequence[BoardSummary]) -> list[Element]:
    notable, dull = ([its for its in summaries if its.is_dull == is_dull] for is_dull in (False, True))
    incidents = all_incidents(summaries, INCIDENTS_ON_TOP)
    parts = [_section(incidents, "h2")] if incidents.entries else []
    for place, summary in enumerate(notable):
        heading = _tag("summary", _tag("h2", summary.board), " ", _tag("span", gist(summary)))
        heading.append(_tag("span", lead(summary), kind="lead"))
        parts.append(_tag("details", heading, *_board(summary, ENTRIES_AMONG_OTHERS, "h3"), kind="board"))
        if place < BOARDS_IN_FULL:
            parts[-1].set("open", "")
    if dull:
        rows = [
            _tag("li", _tag("b", summary.board), " ", _tag("span", volume(summary), kind="detail"))
            for summary in dull
        ]
        parts.append(
            _tag("section", _tag("h2", "Nothing stands out", kind="title"), _tag("ul", *rows, kind="dull"))
        )
    return parts


def _board(summary: BoardSummary, most: int, heading: str) -> list[Element]:
    chart = [_chart(summary)] if len(summary.days) > 2 and summary.post_count else []
    return chart + [_section(section, heading) for section in sections(summary, most)]


def _chart(summary: BoardSummary) -> Element:
    peak, is_labelled = max(day.post_count for day in summary.days), len(summary.days) <= LABELLED_DAYS
    columns = []
    for day in summary.days:
        height = 100 * day.post_count / peak
        bar = _tag("rect", y=f"{100 - height:.1f}%", width="100%", height=f"{height:.1f}%")
        labels = _tag("b", f"{day.post_count:,}"), _tag("span", f"{day.day:%a} {day.day.day}")
        words = f"{day.day}: {counted(day.post_count, 'post')}"
        columns.append(_tag("li", _tag("svg", bar), *labels * is_labelled, title=words))
    caption = _tag("figcaption", "Posts by day" + ("" if is_labelled else f", up to {peak:,}"), kind="title")
    return _tag("figure", caption, _tag("ol", *columns, kind="chart" if is_labelled else "chart dense"))


def _section(section: Section, heading: str) -> Element:
    more = [_tag("li", f"and {section.left_out:,} more", kind="detail")] if section.left_out else []
    return _tag(
        "section",
        _tag(heading, section.title, kind="title"),
        _tag("ul", *map(_entry, section.entries), *more),
    )


def _entry(entry: Entry) -> Element:
    link = safe_link(entry.url)
    label = (
        [_tag("span", entry.label, kind="label urgent" if entry.is_urgent else "label"), " "]
        if entry.label
        else []
    )
    text = _tag("a", entry.text, href=link, dir="auto") if link else _tag("bdi", entry.text)
    quotation = [_tag("blockquote", entry.quotation, dir="auto")] if entry.quotation else []
    return _tag("li", *label, text, " ", _tag("span", entry.detail, kind="detail"), *quotation)  # type: ignore[arg-type]


def _tag(tag: str, /, *children: Element | str, kind: str = "", **attributes: str) -> Element:
    element = Element(tag, attributes | ({"class": kind} if kind else {}))
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = plain(child)
        else:
            element.text = plain(child)
    return element

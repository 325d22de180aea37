"""The summary, as the page's home lays it out. Its words are those of the command and the digest."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from burstwatch.incidents.listing import IncidentEntry, entry_of
from detection.incidents.grouping import grouped
from detection.records import Mute
from detection.summary import wording
from detection.summary.model import BoardSummary, DayCount

# Further boards get a line each, which leads to the rest.
BOARDS_IN_FULL = 4
ENTRIES_AMONG_OTHERS = 3


class Section(Struct):
    title: str
    entries: list[dict[str, Any]]
    left_out: int


class Board(Struct, kw_only=True):
    board: str
    is_dull: bool
    volume: str
    gist: str
    lead: str
    post_count: int
    usual_post_count: float | None
    days: list[DayCount]
    sections: list[Section]


class Home(Struct):
    dates: str
    overview: str
    # One entry for an incident, however many boards it is on. The newest comes first.
    incidents: list[IncidentEntry]
    boards: list[Board]


def home(summaries: Sequence[BoardSummary], mutes: Sequence[Mute], entries: int) -> Home:
    """`entries` is the length of each section if there is only one board."""
    if not summaries:
        return Home("", "", [], [])
    is_alone = len(summaries) == 1
    most = entries if is_alone else ENTRIES_AMONG_OTHERS
    groups = grouped(topic for summary in summaries for topic in summary.incidents)
    return Home(
        wording.dates(summaries[0]),
        wording.gist(summaries[0]) if is_alone else wording.overview(summaries),
        [entry_of(group, mutes) for group in reversed(groups)],
        [_board(summary, most * (place < BOARDS_IN_FULL)) for place, summary in enumerate(summaries)],
    )


def _board(summary: BoardSummary, most: int) -> Board:
    on_top = {topic.topic_id for topic in summary.incidents if topic.incident}
    sections = [
        Section(section.title, entries, section.left_out)
        for section in (wording.sections(summary, most) if most else ())
        if (entries := [entry._asdict() for entry in section.entries if entry.topic_id not in on_top])
    ]
    return Board(
        board=summary.board,
        is_dull=summary.is_dull,
        volume=wording.volume(summary),
        gist=wording.gist(summary),
        lead=wording.lead(summary),
        post_count=summary.post_count,
        usual_post_count=summary.usual_post_count,
        days=summary.days if most else [],
        sections=sections,
    )

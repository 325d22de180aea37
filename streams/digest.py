"""Summaries as a short message for a chat or a mail."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from detection.summary.model import BoardSummary
from detection.summary.wording import (
    Section,
    all_incidents,
    all_mentions,
    counted,
    dates,
    gist,
    in_turns,
    overview,
    sections,
)
from streams.sinks.mention_wording import use_of
from streams.sinks.notification import Brief, Notification
from streams.sinks.wording import SHOWN_BOARDS, digest_of, inert, safe_link

# Fewer entries are shown until the text is this short. That is one message in Telegram, and two in Discord.
MAX_LENGTH = 3500
# A webhook gets so many as data.
MAX_TOPICS, MAX_MENTIONS = 20, 100
_MOST_ENTRIES, _BOARDS_IN_FULL, _TEXT_LENGTH = 5, 2, 120


def digest(
    summaries: Sequence[BoardSummary],
    page_url: str | None = None,
    *,
    topics: Sequence[Brief] = (),
    stale: Collection[str] = (),
    occasion: object = None,
) -> Notification:
    """`summaries` are ranked. On a dull day the text is one line.

    `topics` are those that are news and did not page. The text lists any that no summary has.
    `stale` boards may lack posts, since their sources do not answer.
    """
    plain = _of_topics(topics, occasion)
    if not summaries:
        return plain
    covered = {topic.topic_id for summary in summaries for topic in summary.topics}
    others = [topic for topic in topics if topic.topic_id not in covered]
    first, is_alone = summaries[0], len(summaries) == 1
    opening = [gist(first) if is_alone else overview(summaries)]
    opening += _warning([summary.board for summary in summaries if summary.board in stale])
    for most in range(_MOST_ENTRIES, 0, -1):
        blocks = list(map(_section, sections(first, most))) if is_alone else _of_boards(summaries, most)
        blocks += [f"Also new\n{_of_topics(others, occasion, most).text}"] if others else []
        text = "\n\n".join([*opening, *blocks, *([page_url] if page_url and blocks else [])])
        if len(text) <= MAX_LENGTH:
            break
    # A late board has a period of its own.
    period = dates(max(summaries, key=lambda summary: summary.until))
    mentions = in_turns([found for summary in summaries for found in summary.mentions])
    return replace(
        plain,
        title=f"Digest of {inert(first.board) if is_alone else counted(len(summaries), 'board')}, {period}",
        text=text,
        mentions=list(map(use_of, mentions[:MAX_MENTIONS])),
    )


def _of_topics(topics: Sequence[Brief], occasion: object, most: int = MAX_TOPICS) -> Notification:
    return digest_of(list(topics[:most]), len(topics[most:]), occasion)


def _warning(stale: list[str]) -> list[str]:
    more = f" and {len(stale) - SHOWN_BOARDS:,} more" * (len(stale) > SHOWN_BOARDS)
    names = ", ".join(map(inert, stale[:SHOWN_BOARDS]))
    return [f"Posts may be missing: the source of {names}{more} is not up to date."] if stale else []


def _of_boards(summaries: Sequence[BoardSummary], most: int) -> list[str]:
    """A few boards with news are shown in full. Of more, incidents and followed words lead."""
    notable = [summary for summary in summaries if not summary.is_dull]
    if len(notable) <= _BOARDS_IN_FULL:
        return [block for its in notable for block in (_heading(its), *map(_section, sections(its, most)))]
    urgent = all_incidents(summaries, 2 * most), all_mentions(summaries, 2 * most)
    left_out = len(notable[2 * most :])
    return [
        *(_section(section) for section in urgent if section.entries),
        *map(_board, notable[: 2 * most]),
        *([f"And {counted(left_out, 'more board')}."] if left_out else []),
    ]


def _heading(summary: BoardSummary) -> str:
    return f"{inert(summary.board)}: {gist(summary)}"


def _board(summary: BoardSummary) -> str:
    rest = replace(summary, topics=summary.other_topics, mentions=[])
    leads = [f"• {its.title}: {_cut(its.entries[0].text)}" for its in sections(rest, 1)[:1]]
    return "\n".join([_heading(summary), *leads])


def _section(section: Section) -> str:
    shown = len(section.entries)
    lines = [section.title + (f" ({shown} of {shown + section.left_out:,})" if section.left_out else "")]
    for entry in section.entries:
        label, detail = entry.label and f"{_cut(entry.label)}: ", entry.detail and f" ({_cut(entry.detail)})"
        lines.append(f"• {label}{_cut(entry.text)}{detail} {safe_link(entry.url) or ''}".rstrip())
    return "\n".join(lines)


def _cut(text: str) -> str:
    return inert(text[:_TEXT_LENGTH]) + "…" * (len(text) > _TEXT_LENGTH)

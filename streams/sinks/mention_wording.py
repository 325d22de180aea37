"""Uses of followed words, in words."""

from collections import Counter
from collections.abc import Mapping, Sequence

from detection.messages import Mention
from detection.summary.wording import counted, in_turns
from streams.formats.names import digest
from streams.sinks.notification import Notification, Use
from streams.sinks.wording import SHOWN_TERMS, inert, safe_link

SHOWN_USES = 10


def use_of(mention: Mention) -> Use:
    return Use(
        mention_id=mention.mention_id,
        board=mention.board,
        term=mention.term,
        post_id=mention.post_id,
        created_at=mention.created_at,
        title=mention.title,
        url=safe_link(mention.url),
        excerpt=mention.excerpt,
    )


def mentions(uses: Sequence[Use], more: Mapping[str, int]) -> Notification:
    """`more` counts further uses of each word."""
    counts = Counter(use.term for use in uses)
    counts.update({term: more.get(term, 0) for term in counts})
    uses, total = in_turns(uses), counts.total()
    if total == 1:
        title = f"{_heading(uses[0])}{': ' + inert(uses[0].title) if uses[0].title else ''}"
        entries = [_lines(uses[0])]
    else:
        words = ", ".join(f"“{inert(term)}”" for term in sorted(counts, key=counts.__getitem__)[:SHOWN_TERMS])
        title = f"{counted(total, 'use')} of {words}{' and other words' * (len(counts) > SHOWN_TERMS)}"
        entries = [[f"{_heading(use)}: {inert(use.title or '')}".rstrip(": "), *_lines(use)] for use in uses]
    left_out = [f"And {total - SHOWN_USES:,} more."] if total > SHOWN_USES else []
    return Notification(
        id=digest("mention", *(use.mention_id for use in uses)),
        kind="mention",
        title=title,
        text="\n\n".join([*map("\n".join, entries[:SHOWN_USES]), *left_out]),
        mentions=uses,
    )


def _heading(use: Use) -> str:
    return f"“{inert(use.term)}” on {inert(use.board)}"


def _lines(use: Use) -> list[str]:
    """A use in the title needs no excerpt, unless the message would be empty."""
    is_in_title = use.title and use.url and use.excerpt in use.title
    return [*([] if is_in_title else [inert(use.excerpt)]), *filter(None, [use.url])]

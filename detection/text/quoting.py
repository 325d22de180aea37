"""Quoted lines of mail and Markdown, and the line that introduces them."""

import numpy as np

from detection.jit.compiled import inner
from detection.text.scanning import NEWLINE, Bytes, is_digit, is_letter, match, patterns

_ESCAPED_MARK = patterns(["&gt;"])
_LONGEST_INITIALS = 12
_LONGEST_ATTRIBUTION = 200
_WROTE = patterns(
    ["wrote", "writes", "schrieb", "schreef", "écrit", "escribió", "escreveu", "scritto", "пишет", "gmt"]
)


@inner
def breaks_line(raw: Bytes, at: int, end: int) -> bool:
    """Whether "<p>" or "<br" stands here."""
    if raw[np.uint64(at)] != ord("<") or at + 2 >= end:
        return False
    return (raw[at + 1], raw[at + 2]) in ((ord("p"), ord(">")), (ord("b"), ord("r")))


@inner
def line_end(raw: Bytes, at: int, end: int) -> int:
    while at < end and raw[np.uint64(at)] != NEWLINE and not breaks_line(raw, at, end):
        at += 1
    return at


@inner
def is_quoted(raw: Bytes, at: int, end: int) -> bool:
    """Whether the line starts with ">", "|", or a name and ">"."""
    if raw[at] == ord("|") or match(raw, at, end, _ESCAPED_MARK, 0):
        return True
    end = min(end, at + _LONGEST_INITIALS)
    while at < end and is_letter(raw[at]):
        at += 1
    return at < end and raw[at] == ord(">")


@inner
def is_attribution(prose: Bytes, start: int, end: int) -> bool:
    """Whether this is like "On 3 May, Ann wrote: ", and unlike "Since 10:30 I get this: "."""
    if not 2 < end - start < _LONGEST_ATTRIBUTION or prose[end - 2] != ord(":"):
        return False
    is_dated = False
    for at in range(start, end):
        is_dated |= is_digit(prose[at])
        for verb in range(len(_WROTE) * is_dated):
            if match(prose, at, end, _WROTE, verb):
                return True
    return False

"""Reduces HTML, Markdown, BBCode and mail to the author's own prose, in one pass over UTF-8 bytes.

Every search is short, or skips what it has read, or is never repeated after it fails. So no input takes
more than linear time.
"""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import inner
from detection.jit.tables import NONE
from detection.text.entities import entity
from detection.text.markup import (
    CLOSERS,
    DROPS,
    FIRST_RULE,
    IN_PLAIN,
    MARKER,
    MARKERS,
    NESTED,
    REST,
    SPAN,
    STARTS_LINE,
    SUSPECT,
    WHOLE_LINE,
)
from detection.text.quoting import breaks_line, is_attribution, is_quoted, line_end
from detection.text.scanning import (
    LOWER,
    NEWLINE,
    SPACE,
    Bytes,
    encode,
    find_byte,
    is_digit,
    is_letter,
    match,
    patterns,
)
from detection.text.titles import is_mail_address, is_marked_up

# For each rule, whether it is ruled out in this text: it is plain, or a search for the closer has failed.
RuledOut = NDArray[np.bool_]

# Prose past this many bytes is not read.
MAX_PROSE_BYTES = 20_000
_LONGEST_LABEL = 300
# Hacker News escapes every slash.
_AFTER_SCHEME = patterns(["://", ":&#x2f;&#x2f;"])
_IS_PUNCTUATION = np.array([32 < byte < 127 and not chr(byte).isalnum() for byte in range(256)])
_FOLLOWS_WORD = np.isin(np.arange(256), list(b".,;:!?)"))


@inner
def clean(raw: Bytes, at: int, end: int, out: Bytes, first: int, ruled_out: RuledOut, is_body: bool) -> int:
    """Writes the prose of raw[at:end] to out[first:], and returns its end. It is never the longer one."""
    start, is_plain = at, not (is_body or is_marked_up(raw, at, end))
    for rule in range(len(ruled_out)):
        ruled_out[rule] = is_plain and not IN_PLAIN[rule]
    # Where the prose of this line and of the two before it starts.
    to = line = last_line = line_before = first
    limit = first + MAX_PROSE_BYTES
    starts_line = is_body
    while at < end and to < limit:
        byte = raw[np.uint64(at)]
        if byte <= SPACE or byte == 127:
            at, to = at + 1, _space(out, first, to)
            if byte == NEWLINE and is_body:
                starts_line = True
                if to > line:
                    line_before, last_line, line = last_line, line, to
            continue
        if starts_line and is_quoted(raw, at, end):
            for earlier in (last_line, line_before):
                if is_attribution(out, earlier, to):
                    to = earlier
            at = line_end(raw, at + 1, end)
            line = last_line = line_before = to
            continue

        rule, after = _apply_rule(raw, at, end, starts_line, ruled_out)
        starts_line &= rule != NONE
        if rule != NONE:
            to = line if DROPS[rule] == WHOLE_LINE else to
        elif is_plain and byte != ord("@") and byte != ord(":") and byte != ord("&"):
            pass
        elif byte == ord("<"):
            after = _tag_end(raw, at, end)
            starts_line = is_body and breaks_line(raw, at, end)
        elif byte == ord("[") or byte == ord("!"):
            after = _link_start_end(raw, at, end)
        elif byte == ord("@") or byte == ord(":"):
            after = _address_end(raw, at, end)
            if is_plain and byte == ord("@") and not is_mail_address(raw, start, at, after):
                after = at
            while after > at and to > line and _is_in_name(out[to - 1]):
                to -= 1
        elif byte == ord("\\") and (at + 1 == end or raw[at + 1] == NEWLINE or _IS_PUNCTUATION[raw[at + 1]]):
            at += 1
            continue
        elif byte == ord("&"):
            character, after = entity(raw, at, end)
            if character != SPACE:
                at, to = after, encode(character, out, to)
                continue

        if after == at:
            at, to = _copy_prose(raw, at, min(end, at + limit - to), out, to)
        else:
            at = after
            if at < end and not _FOLLOWS_WORD[raw[at]]:
                to = _space(out, first, to)
    if at < end:
        to = whole_characters(out, first, to - 1)
    return to - 1 if to > first and out[to - 1] == SPACE else to


@inner
def whole_characters(text: Bytes, first: int, cut: int) -> int:
    """The last place at or before `cut` where a character starts."""
    while cut > first and text[cut] & 0xC0 == 0x80:
        cut -= 1
    return cut


@inner
def _copy_prose(raw: Bytes, at: int, end: int, out: Bytes, to: int) -> tuple[int, int]:
    """Copies one byte, and all that can only be prose after it. Most bytes pass through here."""
    while True:
        out[np.uint64(to)] = raw[np.uint64(at)]
        at, to = at + 1, to + 1
        if at + 1 >= end or SUSPECT[raw[np.uint64(at)]] >> np.uint64(raw[np.uint64(at + 1)] & 63) & 1:
            return at, to


@inner
def _space(out: Bytes, first: int, to: int) -> int:
    if to == first or out[np.uint64(to - 1)] == SPACE:
        return to
    out[np.uint64(to)] = SPACE
    return to + 1


@inner
def _apply_rule(raw: Bytes, at: int, end: int, starts_line: bool, ruled_out: RuledOut) -> tuple[int, int]:
    """The rule that applies here and the end of what it drops, or (NONE, at)."""
    byte = LOWER[raw[np.uint64(at)]]
    for rule in range(FIRST_RULE[byte], FIRST_RULE[byte + 1]):
        after = at + match(raw, at, end, MARKERS, rule)
        if after == at or ruled_out[rule] or (STARTS_LINE[rule] and not starts_line):
            continue
        if DROPS[rule] == SPAN:
            after = _span_end(raw, after, end, rule)
            ruled_out[rule] = after == NONE
        elif DROPS[rule] != MARKER:
            after = end if DROPS[rule] == REST else line_end(raw, at + 1, end)
        if after != NONE:
            return rule, after
    return NONE, at


@inner
def _span_end(raw: Bytes, at: int, end: int, rule: int) -> int:
    """The end of the closer that balances the marker, or else of the last one, or NONE."""
    depth, after = 1, NONE
    while depth and at < end:
        at = find_byte(raw, at, end, CLOSERS[rule, 0])
        length = match(raw, at, end, CLOSERS, rule)
        if length:
            depth, after = depth - 1, at + length
        elif match(raw, at, end, NESTED, rule):
            depth += 1
        at += 1
    return after


@inner
def _tag_end(raw: Bytes, start: int, end: int) -> int:
    """The end of the tag here, or `start` if this is like "a<b and b>c": words, but no attribute."""
    at = start + 1
    if at == end or not (is_letter(raw[at]) or raw[at] == ord("/") or raw[at] == ord("!")):
        return start
    while at < end and raw[np.uint64(at)] | 2 != ord(">"):  # "<" or ">"
        at += 1
    if at == end or raw[at] == ord("<"):
        return start
    is_bare = raw[start + 1] == ord("!") or find_byte(raw, start, at, SPACE) >= at - 2
    return at + 1 if is_bare or find_byte(raw, start, at, ord("=")) < at else start


@inner
def _link_start_end(raw: Bytes, at: int, end: int) -> int:
    """Steps over the "[" of a Markdown link, or an image's label. A rule drops the "](...)" after either."""
    is_image = raw[at] == ord("!")
    if is_image and (at + 1 == end or raw[at + 1] != ord("[")):
        return at
    close = find_byte(raw, at, min(end, at + _LONGEST_LABEL), ord("]"))
    if close + 1 >= end or raw[close] != ord("]") or raw[close + 1] != ord("("):
        return at
    return close if is_image else at + 1


@inner
def _is_in_name(byte: int) -> bool:
    return is_letter(byte) or is_digit(byte) or byte == ord("_") or byte == ord(".") or byte == ord("-")


@inner
def _address_end(raw: Bytes, start: int, end: int) -> int:
    """The end of the link at this ":", or of the mention or mail address at this "@". Else `start`."""
    at = start + 1
    if raw[start] == ord("@"):
        while at < end and _is_in_name(raw[at]):
            at += 1
    elif match(raw, start, end, _AFTER_SCHEME, 0) or match(raw, start, end, _AFTER_SCHEME, 1):
        while at < end and SPACE < raw[at] < 127 and raw[at] not in (ord("<"), ord("["), ord("]")):
            at += 1
    return at if at > start + 1 else start

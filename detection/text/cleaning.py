"""Reduces HTML, Markdown, BBCode and mail to the author's own prose, in one pass over UTF-8 bytes.

Every search is either short or never repeated after it fails, so no input takes more than linear time.
"""

import numpy as np
from numpy.typing import NDArray

from detection.compiled import inner
from detection.text.markup import (
    CLOSERS,
    DROPS,
    ENTITY_CHARACTERS,
    ENTITY_NAMES,
    FIRST_RULE,
    LINE,
    LOWER,
    MARKERS,
    NESTED,
    PLAIN,
    REST,
    SPAN,
    STARTS_LINE,
)

Bytes = NDArray[np.uint8]

# Prose past this many bytes is not read.
MAX_PROSE_BYTES = 20_000
SPACE, NEWLINE = 32, 10
_SHORT = 300


@inner
def clean(raw: Bytes, at: int, end: int, out: Bytes, first: int, unclosed: NDArray[np.bool_], is_body: bool) -> int:
    """Writes the prose of raw[at:end] to out[first:], and returns its end. `unclosed` is scratch, by rule."""
    unclosed[:] = False
    to = line = previous_line = first
    limit = first + MAX_PROSE_BYTES
    starts_line = is_body
    tags_end = True
    while at < end and to < limit:
        byte = raw[at]
        if byte <= SPACE or byte == 127:
            to = _space(out, first, to)
            at += 1
            if byte == NEWLINE and is_body:
                starts_line = True
                if to > line:
                    previous_line, line = line, to
            continue
        if starts_line and _is_quoted(raw, at, end):
            if _introduces_quote(out, previous_line, to):
                to = line = previous_line
            previous_line = to
            at = _line_end(raw, at + 1, end)
            continue
        after = at
        if starts_line or not PLAIN[byte]:
            after = _apply_rule(raw, at, end, starts_line, unclosed)
        starts_line = starts_line and after > at
        if after > at:
            pass
        elif byte == ord("<") and tags_end and _starts_tag(raw, at, end):
            after = _find(raw, at, end, ord(">")) + 1
            if after > end:
                tags_end, after = False, at
            starts_line = is_body and _breaks_line(raw, at, end)
        elif byte == ord("[") and _starts_link(raw, at, end):
            after = at + 1
        elif _is_address(raw, at, end):
            while to > line and _is_in_name(out[to - 1]):
                to -= 1
            after = _address_end(raw, at, end)
        elif byte == ord("&"):
            character, after = _entity(raw, at, end)
            if character > SPACE and not 127 <= character <= 160:
                at, to = after, _encode(character, out, to)
                continue
        if after > at:
            at, to = after, _space(out, first, to)
        else:
            at, to = _copy_prose(raw, at, min(end, at + limit - to), out, to)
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
    # Most bytes pass through here. Unsigned places spare numba's check for negative ones.
    byte = raw[at]
    while True:
        out[np.uint64(to)] = previous = byte
        at, to = at + 1, to + 1
        if at == end:
            return at, to
        byte = raw[np.uint64(at)]
        if not (PLAIN[byte] | ((byte == SPACE) & (previous != SPACE))):
            return at, to


@inner
def _space(out: Bytes, first: int, to: int) -> int:
    if to == first or out[to - 1] == SPACE:
        return to
    out[to] = SPACE
    return to + 1


@inner
def _find(raw: Bytes, at: int, end: int, byte: int) -> int:
    while at < end and raw[np.uint64(at)] != byte:
        at += 1
    return at


@inner
def _match(raw: Bytes, at: int, end: int, patterns: Bytes, rule: int) -> int:
    """The length of the rule's pattern if it stands here, else 0."""
    length = 0
    while patterns[rule, length]:
        if at + length >= end or LOWER[raw[at + length]] != patterns[rule, length]:
            return 0
        length += 1
    return length


@inner
def _apply_rule(raw: Bytes, at: int, end: int, starts_line: bool, unclosed: NDArray[np.bool_]) -> int:
    byte = np.int64(LOWER[raw[at]])
    for rule in range(FIRST_RULE[byte], FIRST_RULE[byte + 1]):
        length = _match(raw, at, end, MARKERS, rule)
        if not length or unclosed[rule] or (STARTS_LINE[rule] and not starts_line):
            continue
        if DROPS[rule] == SPAN:
            after = _span_end(raw, at + length, end, rule)
            unclosed[rule] = after == 0
            return max(at, after)
        if DROPS[rule] == LINE:
            return _line_end(raw, at + 1, end)
        return end if DROPS[rule] == REST else at + length
    return at


@inner
def _span_end(raw: Bytes, at: int, end: int, rule: int) -> int:
    """The end of the closer that balances the marker, or else of the last one. 0 if there is none."""
    depth, after = 1, 0
    while depth and at < end:
        at = _find(raw, at, end, CLOSERS[rule, 0])
        length = _match(raw, at, end, CLOSERS, rule)
        if length:
            depth, after = depth - 1, at + length
        elif _match(raw, at, end, NESTED, rule):
            depth += 1
        at += 1
    return after


@inner
def _is_letter(byte: int) -> bool:
    return ord("a") <= byte | 32 <= ord("z")


@inner
def _is_in_name(byte: int) -> bool:
    return _is_letter(byte) or ord("0") <= byte <= ord("9") or byte in (ord("_"), ord("."), ord("-"))


@inner
def _starts_tag(raw: Bytes, at: int, end: int) -> bool:
    return at + 2 < end and (_is_letter(raw[at + 1]) or raw[at + 1] in (ord("/"), ord("!")))


@inner
def _breaks_line(raw: Bytes, at: int, end: int) -> bool:
    if raw[at] != ord("<") or at + 2 >= end:
        return False
    return (raw[at + 1], raw[at + 2]) in ((ord("p"), ord(">")), (ord("b"), ord("r")))


@inner
def _line_end(raw: Bytes, at: int, end: int) -> int:
    while at < end and raw[np.uint64(at)] != NEWLINE and not _breaks_line(raw, at, end):
        at += 1
    return at


@inner
def _is_quoted(raw: Bytes, at: int, end: int) -> bool:
    """Whether the line starts with ">", "|", or a name and ">"."""
    if raw[at] == ord("|") or (raw[at] == ord("&") and _entity(raw, at, end)[0] == ord(">")):
        return True
    end = min(end, at + 12)
    while at < end and _is_letter(raw[at]):
        at += 1
    return at < end and raw[at] == ord(">")


@inner
def _introduces_quote(out: Bytes, start: int, end: int) -> bool:
    """Whether the line is like "On 3 May, Ann wrote:". In any language, it has a digit and ends in a colon."""
    if not 2 < end - start < _SHORT or out[end - 2] != ord(":"):
        return False
    while start < end and not ord("0") <= out[start] <= ord("9"):
        start += 1
    return start < end


@inner
def _starts_link(raw: Bytes, at: int, end: int) -> bool:
    close = _find(raw, at, min(end, at + _SHORT), ord("]"))
    return close + 1 < end and raw[close] == ord("]") and raw[close + 1] == ord("(")


@inner
def _is_address(raw: Bytes, at: int, end: int) -> bool:
    """Whether this is the "://" of a link, or the "@" of a mention or a mail address."""
    if at + 2 >= end:
        return False
    if raw[at] == ord("@"):
        return _is_in_name(raw[at + 1])
    return bool(raw[at] == ord(":") and raw[at + 1] == ord("/") and raw[at + 2] == ord("/"))


@inner
def _address_end(raw: Bytes, at: int, end: int) -> int:
    is_link = raw[at] == ord(":")
    at += 1
    while at < end and (SPACE < raw[at] < 127 and raw[at] not in (ord("<"), ord("[")) if is_link else _is_in_name(raw[at])):
        at += 1
    return at


@inner
def _entity(raw: Bytes, at: int, end: int) -> tuple[int, int]:
    """The character of the entity here and the entity's end, or (0, at)."""
    close = _find(raw, at, min(end, at + 10), ord(";"))
    if close == end or raw[close] != ord(";") or close < at + 3:
        return 0, at
    value = 0
    if raw[at + 1] != ord("#"):
        for place in range(at + 1, close):
            value = value << 8 | raw[place]
        for entity in range(len(ENTITY_NAMES)):
            if ENTITY_NAMES[entity] == value:
                return ENTITY_CHARACTERS[entity], close + 1
        return 0, at
    base = 16 if LOWER[raw[at + 2]] == ord("x") else 10
    for place in range(at + 2 + (base == 16), close):
        digit = LOWER[raw[place]] - (ord("a") - 10 if _is_letter(raw[place]) else ord("0"))
        if not 0 <= digit < base:
            return 0, at
        value = value * base + digit
    return (SPACE if 0xD800 <= value < 0xE000 or value > 0x10FFFF else value), close + 1


@inner
def _encode(character: int, out: Bytes, to: int) -> int:
    length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000)
    for place in range(to + length - 1, to, -1):
        out[place] = 0x80 | character & 0x3F
        character >>= 6
    out[to] = character if length == 1 else (0xF00 >> length) & 0xFF | character
    return to + length

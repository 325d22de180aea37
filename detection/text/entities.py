"""HTML's character references, such as "&amp;" and "&#39;"."""

from html.entities import name2codepoint

import numpy as np

from detection.jit.compiled import inner
from detection.text.scanning import LOWER, SPACE, Bytes, find_byte, is_letter

# A name has at most eight letters, so its bytes make one number. The short and common ones come first.
_NAMED = np.array(
    sorted((int.from_bytes(name.encode()), code) for name, code in (name2codepoint | {"apos": 39}).items())
)
_LONGEST_NAME = 8


@inner
def entity(raw: Bytes, at: int, end: int) -> tuple[int, int]:
    """The character for the "&" at `at`, a space if it is invisible, and where its reference ends."""
    character, after = ord("&"), at + 1
    # Reddit escapes the references that people type once more: "&amp;nbsp;".
    while character == ord("&"):
        close = find_byte(raw, after, min(end, after + _LONGEST_NAME), ord(";"))
        if close == end or raw[close] != ord(";") or close < after + 2:
            break
        code = _numbered(raw, after + 1, close) if raw[after] == ord("#") else _named(raw, after, close)
        if not code:
            break
        character, after = code, close + 1
    is_blank = character < SPACE or 127 <= character <= 160 or 0x2000 <= character <= 0x200F
    return SPACE if is_blank or 0xD800 <= character < 0xE000 or character > 0x10FFFF else character, after


@inner
def _named(raw: Bytes, start: int, end: int) -> int:
    name = 0
    for at in range(start, end):
        name = name << 8 | raw[at]
    for row in range(len(_NAMED)):
        if _NAMED[row, 0] == name:
            return int(_NAMED[row, 1])
    return 0


@inner
def _numbered(raw: Bytes, start: int, end: int) -> int:
    base = 16 if LOWER[raw[start]] == ord("x") else 10
    code = 0
    for at in range(start + (base == 16), end):
        digit = LOWER[raw[at]] - (ord("a") - 10 if is_letter(raw[at]) else ord("0"))
        if not 0 <= digit < base:
            return 0
        code = code * base + digit
    return code

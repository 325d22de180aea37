"""Small steps over UTF-8 bytes. Unsigned places spare numba's check for negative ones."""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import inner

Bytes = NDArray[np.uint8]

SPACE, NEWLINE = 32, 10
LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)


def patterns(strings: list[str]) -> Bytes:
    """One row of bytes for each string, ended by zeros."""
    return np.array([string.encode() for string in strings], "S40").view(np.uint8).reshape(-1, 40)


@inner
def match(text: Bytes, at: int, end: int, among: Bytes, row: int) -> int:
    """The length of a row of `patterns` if it stands here, in any letter case. Else 0."""
    length = 0
    while among[row, length]:
        if at + length >= end or LOWER[text[np.uint64(at + length)]] != among[row, length]:
            return 0
        length += 1
    return length


@inner
def find_byte(text: Bytes, at: int, end: int, byte: int) -> int:
    while at < end and text[np.uint64(at)] != byte:
        at += 1
    return at


@inner
def has_question_mark(text: Bytes, start: int, end: int) -> bool:
    """The ASCII one, or the wide one of Chinese and Japanese."""
    for at in range(start, end):
        is_wide = text[at] == 0xEF and at + 2 < end and text[at + 1] == 0xBC and text[at + 2] == 0x9F
        if is_wide or text[at] == ord("?"):
            return True
    return False


@inner
def is_letter(byte: int) -> bool:
    return ord("a") <= byte | 32 <= ord("z")


@inner
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@inner
def decode(text: Bytes, at: int) -> tuple[int, int]:
    """The character that starts at `at`, and where the next one starts. Past U+FFFF it gives a space."""
    lead = int(text[np.uint64(at)]) + 0
    if lead < 0x80:
        return lead, at + 1
    second = text[np.uint64(at + 1)] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, at + 2
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | text[np.uint64(at + 2)] & 0x3F, at + 3
    return SPACE, at + 4


@inner
def encode(character: int, out: Bytes, to: int) -> int:
    length = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000)
    for place in range(to + length - 1, to, -1):
        out[place] = 0x80 | character & 0x3F
        character >>= 6
    out[to] = character if length == 1 else (0xF00 >> length) & 0xFF | character
    return to + length

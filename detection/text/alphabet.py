"""What each character is to the splitter, and how it folds. Characters past U+FFFF only separate."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.text.frequencies import simplified_characters

# UNSPACED letters belong to scripts that put no spaces between words. A JOINER may stand inside a word.
SEPARATOR, JOINER, UNSPACED, LETTER, DIGIT = range(5)

_UNSPACED_RANGES = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
# Scripts with letter case or combining marks all lie below this.
_ALPHABETS_END = 0x2000


class Alphabet(NamedTuple):
    kinds: NDArray[np.uint8]
    folded: NDArray[np.uint16]


@cache
def alphabet() -> Alphabet:
    folded = np.arange(0x10000, dtype=np.uint16)
    folded[:_ALPHABETS_END] = [ord(chr(code).lower()[0]) for code in range(_ALPHABETS_END)]
    folded[0xFF01:0xFF5F] = folded[0x21:0x7F]  # full-width forms
    folded[ord("’")] = ord("'")
    for code, simplified in simplified_characters().items():
        if max(code, ord(simplified)) < 0x10000:
            folded[code] = ord(simplified)
    characters = folded.astype(np.uint32).view("U1")
    kinds = np.where(np.strings.isalpha(characters), LETTER, SEPARATOR).astype(np.uint8)
    kinds[[code for code in range(0x300, _ALPHABETS_END) if unicodedata.category(chr(code))[0] == "M"]] = (
        LETTER
    )
    for start, end in _UNSPACED_RANGES:
        kinds[start:end][kinds[start:end] == LETTER] = UNSPACED
    kinds[np.strings.isdecimal(characters)] = DIGIT
    kinds[np.isin(characters, ["'", ".", "_"])] = JOINER
    return Alphabet(kinds, folded)


def fold(text: str) -> str:
    """The text as the splitter sees it: lower case, with simplified and half-width characters."""
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    folded = alphabet().folded[np.where(codes < 0x10000, codes, 32)]
    return folded.astype("<u4").tobytes().decode("utf-32-le")

"""What a word means, in any language: a small vector, and the nearest common English word, its gloss.

`training/word_table.py` derives the table from a multilingual sentence model. A word that it lacks is
read as the longest pieces that it has.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner
from detection.jit.keys import EMPTY_KEY, Key, code_points, extend
from detection.jit.tables import NONE, Keyed, Row, Rows, find, read_only

DIMENSIONS = 128
# Each byte of `levels` holds two numbers from 0 to 15. `length` is that of the vector, where 64 is usual.
PIECE = np.dtype([("key", "<u8"), ("gloss", "<u4"), ("length", "u1"), ("levels", "u1", DIMENSIONS // 2)])
TABLE_FILE = "words.npy"
# Stands before a piece that continues a word.
INSIDE = "#"
_INSIDE = ord(INSIDE)
_LONGEST_PIECE = 24
# A spaced word's first letter or two say nothing of its meaning.
_LEAST_STEM = 3
# Two words that are spelt alike are alike, also where the table knows neither. This is their spelling's part.
_SPELLING = 16.0
# Brings the levels of a usual word to a spread of about 23.
_SCALE = 1 / 8


@cache
def _table() -> Keyed:
    with files("detection").joinpath("fitted", TABLE_FILE).open("rb") as file:
        return read_only(np.load(file))


def look_up(words: list[str], rows: Rows) -> None:
    """Sets `gloss`, `ending` and `vector` in the lexicon's rows of these folded words."""
    _look_up(code_points(words), rows, _table())


@compiled
def _look_up(characters: NDArray[np.uint32], words: Rows, table: Keyed) -> None:
    total, start = np.empty(DIMENSIONS, np.float32), 0
    for word in words:
        end = start
        while characters[end] != ord("\n"):
            end += 1
        total[:] = 0
        pieces = _add_pieces(characters[start:end], word, table, total)
        _set_vector(word, total, _SCALE / max(pieces, 1) ** 0.7)
        start = end + 1


@inner
def _add_pieces(text: NDArray[np.uint32], word: Row, table: Keyed, total: NDArray[np.float32]) -> int:
    word.gloss, word.ending = word.term, 0
    at = pieces = 0
    while at < len(text):
        row, end = _longest_piece(text, at, table, extend(EMPTY_KEY, _INSIDE) if at else EMPTY_KEY)
        if word.script:
            # Without spaces, any piece can stand anywhere.
            other, its_end = _longest_piece(text, at, table, EMPTY_KEY if at else extend(EMPTY_KEY, _INSIDE))
            if its_end > end or row == NONE:
                row, end = other, its_end
        if row != NONE:
            piece = table.rows[row]
            for place in range(DIMENSIONS // 2):
                total[place] += ((piece.levels[place] >> 4) - 7.5) * piece.length
                total[place + DIMENSIONS // 2] += ((piece.levels[place] & 15) - 7.5) * piece.length
            pieces += 1
            if at:
                word.ending = piece.gloss
            elif end >= min(_LEAST_STEM, len(text)) or text[0] > 0x3000:
                word.gloss = piece.gloss
        at = end
    return pieces


@inner
def _longest_piece(text: NDArray[np.uint32], start: int, table: Keyed, key: Key) -> tuple[int, int]:
    """Its row and its end. An unknown character is passed over."""
    longest, end = NONE, start + 1
    for at in range(start, min(len(text), start + _LONGEST_PIECE)):
        key = extend(key, text[at])
        row = find(table, key)
        if row != NONE:
            longest, end = row, at + 1
    return longest, end


@inner
def _set_vector(word: Row, meaning: NDArray[np.float32], scale: float) -> None:
    """Adds to the meaning a random pattern of signs, seeded by the word's stem, and stores the sum."""
    bits = word.term
    for place in range(DIMENSIONS):
        bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        spelling = _SPELLING if bits >> np.uint64(63) else -_SPELLING
        word.vector[place] = round(max(-127.0, min(127.0, meaning[place] * scale + spelling)))

"""Finds the few posts that may hold a followed word, so that Python need read no others."""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner
from detection.jit.tables import Rows
from detection.text.alphabet import LETTER, Alphabet
from detection.text.scanning import Bytes, decode

# A needle is a row of folded characters, padded with zeros.
Needles = NDArray[np.uint16]
NEEDLE_LENGTH = 8


@compiled
def find_needles(
    posts: Rows, prose: Bytes, first: int, end: int, alphabet: Alphabet, needles: Needles, rows: Rows
) -> list[tuple[int, int]]:
    """Pairs of a post and a needle that starts a word of it, or stands anywhere in an unspaced script.

    The needles are sorted, and those that start with character c are rows[c] up to rows[c + 1].
    """
    found = [(0, 0)][:0]
    last_post = np.full(len(needles), -1)
    for number in range(first, end):
        post = posts[number]
        at, is_in_word = post.title_start, False
        while at < post.body_end:
            character, after = decode(prose, at)
            is_letter = alphabet.kinds[np.uint64(character)] >= LETTER
            if not (is_letter and is_in_word) or at == post.body_start:
                folded = np.int64(alphabet.folded[np.uint64(character)])
                for row in range(rows[folded], rows[folded + 1]):
                    if last_post[row] != number and _is_at(prose, at, post.body_end, alphabet, needles, row):
                        last_post[row] = number
                        found.append((number, np.int64(row)))  # type: ignore[arg-type]
            at, is_in_word = after, is_letter
    return found


@inner
def _is_at(prose: Bytes, at: int, end: int, alphabet: Alphabet, needles: Needles, row: int) -> bool:
    for place in range(NEEDLE_LENGTH):
        if not needles[row, place]:
            break
        if at >= end:
            return False
        character, at = decode(prose, at)
        if alphabet.folded[np.uint64(character)] != needles[row, place]:
            return False
    return True

"""Finds the words of clean prose, and enters new ones in the lexicon."""

from typing import NamedTuple

import numpy as np

from detection.compiled import fixed, inlined, inner
from detection.keys import EMPTY_KEY, Key, extend
from detection.tables import NONE, Keyed, Rows, Table, append, append_bytes, intern
from detection.text.alphabet import DIGIT, JOINER, LETTER, UNSPACED, Alphabet
from detection.text.scanning import SPACE, Bytes, decode
from detection.text.unspaced import Dictionary, cut, term_end

# A stretch of the prose, and its row in the lexicon.
OCCURRENCE = np.dtype([("word", "i4"), ("start", "i4"), ("end", "i4")])
# As a unit, a word is its row and an unspaced character is minus its code. No phrase spans a BREAK.
BREAK = -1

# Longer runs of letters are hashes and pasted data.
_MAX_WORD_BYTES = 48


@fixed
class Reader(NamedTuple):
    alphabet: Alphabet
    dictionary: Dictionary
    lexicon: Keyed
    run: Rows
    occurrences: Table
    # The words that `Meanings.describe` has yet to see, each followed by a space.
    new_words: Table
    units: Table


@inlined
def read_words(reader: Reader, text: Bytes, at: int, end: int, head_end: int) -> None:
    """Appends the words of text[at:end] to the occurrences, and those before `head_end` to the units."""
    kinds = reader.alphabet.kinds
    while at < end:
        character, after = decode(text, at)
        if kinds[np.uint64(character)] >= LETTER:
            key, after = _spaced_word(reader.alphabet, text, at, end)
            if after - at <= _MAX_WORD_BYTES:
                word = _note(reader, text, key, at, after)
                if at < head_end:
                    reader.units.rows[append(reader.units)] = word
        elif kinds[np.uint64(character)] == UNSPACED:
            after = _unspaced_run(reader, text, at, end, head_end)
        elif at < head_end and character not in (ord(" "), ord("-")):
            reader.units.rows[append(reader.units)] = BREAK
        at = after
    reader.units.rows[append(reader.units)] = BREAK


@inlined
def _spaced_word(alphabet: Alphabet, text: Bytes, at: int, end: int) -> tuple[Key, int]:
    key = EMPTY_KEY
    previous = LETTER
    while at < end:
        character, after = decode(text, at)
        kind = alphabet.kinds[np.uint64(character)]
        if kind < LETTER:
            if kind != JOINER or after == end:
                break
            following = alphabet.kinds[decode(text, after)[0]]
            # A full stop joins only the parts of a number, so that versions stay whole.
            is_stop = alphabet.folded[character] == ord(".")
            if following < LETTER or (is_stop and not previous == following == DIGIT):
                break
        key = extend(key, alphabet.folded[np.uint64(character)])
        at, previous = after, kind
    return key, at


@inner
def _unspaced_run(reader: Reader, text: Bytes, at: int, end: int, head_end: int) -> int:
    run, length = reader.run, 0
    while at < end:
        character, after = decode(text, at)
        if reader.alphabet.kinds[np.uint64(character)] != UNSPACED:
            break
        run[length].character, run[length].at = reader.alphabet.folded[character], at
        if at < head_end:
            reader.units.rows[append(reader.units)] = -run[length].character
        at, length = after, length + 1
    run[length].at = at
    cut(run, length, reader.dictionary)
    start = 0
    while start < length:
        stop = term_end(run, length, start)
        if stop != NONE:
            key = EMPTY_KEY
            for place in range(start, stop):
                key = extend(key, run[place].character)
            _note(reader, text, key, run[start].at, run[stop].at)
        start = run[start].word_end
    return at


@inlined
def _note(reader: Reader, text: Bytes, key: Key, start: int, end: int) -> int:
    word, is_new = intern(reader.lexicon, key)
    occurrence = reader.occurrences.rows[append(reader.occurrences)]
    occurrence.word, occurrence.start, occurrence.end = word, start, end
    if is_new:
        append_bytes(reader.new_words, text, start, end)
        reader.new_words.rows[append(reader.new_words)] = SPACE
    return word

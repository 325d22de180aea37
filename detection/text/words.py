"""Finds the words of clean prose, and enters new ones in the lexicon."""

from typing import NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.keys import EMPTY_KEY, Key, extend
from detection.jit.tables import NONE, Keyed, Rows, Table, append, append_bytes, find, intern
from detection.text.alphabet import DIGIT, JOINER, LETTER, UNSPACED, Alphabet
from detection.text.scanning import SPACE, Bytes, decode
from detection.text.unspaced import CHINESE_SCRIPT, Dictionary, cut, script_of, starts_pair

# A stretch of the prose, and its row in the lexicon. Every word has one, in the order of the text.
OCCURRENCE = np.dtype([("word", "i4"), ("start", "i4"), ("end", "i4")])

# Longer runs of letters are hashes and pasted data. They all share the row of a stop word that no text has.
_MAX_WORD_BYTES = 48
_MAX_UNSPACED_LETTERS = 32
_OVERLONG = ord("_")


class Tokenizer(NamedTuple):
    alphabet: Alphabet
    # Chinese, Japanese and Thai. One that the batch does not need is empty.
    dictionaries: tuple[Dictionary, ...]
    lexicon: Keyed
    run: Rows
    occurrences: Table
    # The words that `WordDescriber.describe` has yet to see, each followed by a space.
    new_words: Table


@inner
def read_words(tokenizer: Tokenizer, text: Bytes, at: int, end: int, scripts: int) -> None:
    """Appends the words of text[at:end] to the occurrences. `scripts` is `scripts_in` of the whole post."""
    kinds = tokenizer.alphabet.kinds
    while at < end:
        character, after = decode(text, at)
        if kinds[np.uint64(character)] >= LETTER:
            key, after = _spaced_word(tokenizer.alphabet, text, at, end)
            _note(tokenizer, text, key, at, after, after - at > _MAX_WORD_BYTES)
        elif kinds[np.uint64(character)] == UNSPACED:
            after = _unspaced_run(tokenizer, text, at, end, scripts)
        at = after


@inner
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
def _unspaced_run(tokenizer: Tokenizer, text: Bytes, at: int, end: int, scripts: int) -> int:
    run, length = tokenizer.run, 0
    script = script_of(decode(text, at)[0], scripts)
    while at < end:
        character, after = decode(text, at)
        if (
            tokenizer.alphabet.kinds[np.uint64(character)] != UNSPACED
            or script_of(character, scripts) != script
        ):
            break
        run[length].character, run[length].at = tokenizer.alphabet.folded[character], at
        at, length = after, length + 1
    run[length].at = at
    dictionary = tokenizer.dictionaries[script - CHINESE_SCRIPT]
    cut(run, length, dictionary, script)
    start = 0
    while start < length:
        _note_unspaced(tokenizer, text, dictionary.words, script, start, run[start].word_end)
        if starts_pair(run, length, start):
            # The same two characters are never cut as one word, so the row is a pair's alone.
            pair = _note_unspaced(tokenizer, text, dictionary.words, script, start, start + 2)
            tokenizer.lexicon.rows[pair].is_pair = True
        start = run[start].word_end
    return at


@inner
def _note_unspaced(
    tokenizer: Tokenizer, text: Bytes, listed: Keyed, script: int, start: int, end: int
) -> int:
    run, key = tokenizer.run, EMPTY_KEY
    for place in range(start, end):
        key = extend(key, run[place].character)
    is_overlong = end - start > _MAX_UNSPACED_LETTERS
    # Chinese and Japanese give the same characters different priors, so each has a row of its own.
    word, is_new = _note(tokenizer, text, extend(key, script), run[start].at, run[end].at, is_overlong)
    if is_new and not is_overlong:
        tokenizer.lexicon.rows[word].script = script
        entry = find(listed, key)
        if entry != NONE:
            tokenizer.lexicon.rows[word].prior = listed.rows[entry].share
    return word


@inner
def _note(
    tokenizer: Tokenizer, text: Bytes, key: Key, start: int, end: int, is_overlong: bool
) -> tuple[int, bool]:
    word, is_new = intern(tokenizer.lexicon, extend(EMPTY_KEY, _OVERLONG) if is_overlong else key)
    occurrence = tokenizer.occurrences.rows[append(tokenizer.occurrences)]
    occurrence.word, occurrence.start, occurrence.end = word, start, end
    if is_new:
        if is_overlong:
            tokenizer.new_words.rows[append(tokenizer.new_words)] = _OVERLONG
        else:
            append_bytes(tokenizer.new_words, text, start, end)
        tokenizer.new_words.rows[append(tokenizer.new_words)] = SPACE
    return word, is_new

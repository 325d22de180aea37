"""Cuts Chinese into its likeliest dictionary words. The rest, in any unspaced script, becomes pairs."""

from functools import cache

import numpy as np

from detection.compiled import inlined
from detection.keys import EMPTY_KEY, extend, word_keys
from detection.tables import NONE, Keyed, Rows, find, read_only
from detection.text.frequencies import word_frequencies

# `cost` is the negative logarithm of a word's share of all text, and infinite for the mere start of a word.
ENTRY = np.dtype([("key", "u8"), ("share", "f4"), ("cost", "f4"), ("starts_word", "?")], align=True)
# One character of a run, with the best cut of the rest of the run.
PLACE = np.dtype(
    [("character", "i8"), ("at", "i8"), ("cost", "f8"), ("word_end", "i8"), ("is_particle", "?")]
)

_UNKNOWN_COST = 17.0
# Characters that alone make up a thousandth of all text are grammar, and start no name.
_PARTICLE_COST = 7.0


@cache
def chinese_dictionary() -> Keyed:
    listed = zip(*word_frequencies("zh"), strict=True)
    frequencies = {word: share for word, share in listed if "\u3400" <= min(word) <= "\u9fff"}
    starts = {word[:end]: 0.0 for word in frequencies for end in range(1, len(word))}
    shares = starts | frequencies
    rows = np.zeros(len(shares), ENTRY)
    rows["key"] = word_keys(list(shares))
    rows["starts_word"][: len(starts)] = True
    rows["share"] = np.fromiter(shares.values(), float)
    with np.errstate(divide="ignore"):
        rows["cost"] = -np.log(rows["share"])
    return read_only(rows)


@inlined
def cut(run: Rows, length: int, dictionary: Keyed) -> None:
    """Sets each place's `word_end`, so that following them from place 0 gives the likeliest words."""
    run[length].cost = 0
    for start in range(length - 1, -1, -1):
        place = run[start]
        place.cost, place.word_end, place.is_particle = _UNKNOWN_COST + run[start + 1].cost, start + 1, False
        key = EMPTY_KEY
        for end in range(start + 1, length + 1):
            key = extend(key, run[end - 1].character)
            entry = find(dictionary, key)
            if entry == NONE:
                break
            cost = dictionary.rows[entry].cost
            place.is_particle |= end == start + 1 and cost < _PARTICLE_COST
            if cost + run[end].cost < place.cost:
                place.cost, place.word_end = cost + run[end].cost, end
            if not dictionary.rows[entry].starts_word:
                break


@inlined
def term_end(run: Rows, length: int, start: int) -> int:
    """Where the term that starts with this word ends, or NONE. Two lone characters may be an unknown name."""
    end: int = run[start].word_end
    if end > start + 1:
        return end
    is_pair = end < length and run[end].word_end == end + 1
    return end + 1 if is_pair and not run[start].is_particle and not run[end].is_particle else NONE

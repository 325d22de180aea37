"""Cuts Chinese into its likeliest dictionary words. The rest, in any unspaced script, becomes pairs."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.compiled import inlined
from detection.keys import EMPTY_KEY, extend, word_keys
from detection.tables import NONE, Keyed, Rows, find, read_only
from detection.text.frequencies import word_frequencies

# `cost` is rarity in hundredths of a decade. Whole numbers break ties alike on every processor.
ENTRY = np.dtype([("key", "u8"), ("share", "f4"), ("cost", "i2"), ("starts_word", "?")], align=True)
# One character of a run, with the best cut of the rest of the run.
PLACE = np.dtype(
    [("character", "i8"), ("at", "i8"), ("cost", "i8"), ("word_end", "i8"), ("is_particle", "?")]
)

_UNKNOWN_COST = 738
# Characters that alone make up a thousandth of all text are grammar, and start no name.
_PARTICLE_COST = 305


class Dictionary(NamedTuple):
    # The cost of each character as a word, by its code.
    characters: NDArray[np.int16]
    words: Keyed


def dictionary(frequencies: dict[str, float]) -> Dictionary:
    characters = np.full(0x10000, _UNKNOWN_COST, np.int16)
    lone = [word for word in frequencies if len(word) == 1]
    characters[list(map(ord, lone))] = _costs([frequencies[word] for word in lone])
    starts = {word[:end]: 0.0 for word in frequencies for end in range(2, len(word))}
    shares = starts | {word: share for word, share in frequencies.items() if len(word) > 1}
    rows = np.zeros(len(shares), ENTRY)
    rows["key"], rows["share"] = word_keys(list(shares)), list(shares.values())
    rows["starts_word"][: len(starts)] = True
    rows["cost"] = _costs(list(shares.values()))
    return Dictionary(characters, read_only(rows))


def _costs(shares: list[float]) -> NDArray[np.int16]:
    """The mere start of a word has no share, and costs more than any other cut."""
    return np.array(np.rint(-100 * np.log10(np.maximum(shares, 1e-300))), np.int16)


@cache
def chinese_dictionary() -> Dictionary:
    listed = zip(*word_frequencies("zh"), strict=True)
    return dictionary({word: share for word, share in listed if "\u3400" <= min(word) <= "\u9fff"})


@inlined
def cut(run: Rows, length: int, dictionary: Dictionary) -> None:
    """Sets each place's `word_end`, so that following them from place 0 gives the likeliest words."""
    run[length].cost = 0
    for start in range(length - 1, -1, -1):
        place = run[start]
        cost = dictionary.characters[place.character]
        place.cost, place.word_end = cost + run[start + 1].cost, start + 1
        place.is_particle = cost < _PARTICLE_COST
        key = extend(EMPTY_KEY, place.character)
        for end in range(start + 2, length + 1):
            key = extend(key, run[end - 1].character)
            row = find(dictionary.words, key)
            if row == NONE:
                break
            entry = dictionary.words.rows[row]
            if entry.cost + run[end].cost < place.cost:
                place.cost, place.word_end = entry.cost + run[end].cost, end
            if not entry.starts_word:
                break


@inlined
def term_end(run: Rows, length: int, start: int) -> int:
    """Where the term that starts with this word ends, or NONE. Two lone characters may be an unknown name."""
    end: int = run[start].word_end
    if end > start + 1:
        return end
    is_pair = end < length and run[end].word_end == end + 1
    return end + 1 if is_pair and not run[start].is_particle and not run[end].is_particle else NONE

"""Reads what a post does: a few probabilities, from logistic regressions on its first words.

The features are words, pairs of words, and the same of their English glosses, through which what was learnt
in one language holds in the others. `burstwatch fit` fits the weights, on these very features.
"""

from math import exp, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner, to_fixed_tuple
from detection.jit.keys import Key
from detection.jit.prefetching import prefetch
from detection.jit.tables import Rows, first_slot

# The scores, each with the letter that stands for it in files of labels. docs/fitting.md defines them.
LETTERS = {
    "report": "O",
    "problem": "P",
    "confirmation": "C",
    "acknowledgement": "K",
    "fix": "F",
    "protest": "A",
    "disaster": "E",
    "launch": "N",
    "advert": "S",
    "praise": "H",
}
SCORES = len(LETTERS)
REPORT, PROBLEM, CONFIRMATION, ACKNOWLEDGEMENT, FIX, PROTEST, DISASTER, LAUNCH, ADVERT, PRAISE = range(SCORES)
# The parts of a post that are read.
WHOLE, BODY, TITLE_ALONE = PARTS = range(3)

SLOTS = 1 << 19
# The slot whose weights are always 0.
UNUSED = 0
_SEEN = 1 << 10
# A weight is stored in one byte.
WEIGHT_STEP = 1 / 24
WORDS_READ, FEATURES_OF_A_WORD = 64, 6
# People say first what is wrong, so a word counts half at this place.
_HALF_AT = 30
# Added in the norm, so that one word alone cannot score high.
_PADDING = 4.0
_MIXER = np.uint64(0xD6E8FEB86659FD93)


class Reader(NamedTuple):
    # One row for each slot, and one column for each score.
    weights: NDArray[np.int8]
    biases: NDArray[np.float32]


@inner
def _slot(kind: int, one: Key, other: Key) -> int:
    mixed = (np.uint64(one) + np.uint64(kind)) * _MIXER
    return first_slot((mixed ^ mixed >> np.uint64(29)) + np.uint64(other), SLOTS)


@inner
def _features(occurrences: Rows, words: Rows, prose: Rows, slots: Rows, values: Rows, seen: Rows) -> int:
    """Gives each word read a row of `slots` and a value. Returns how many there are."""
    count, squares, seen[:] = 0, _PADDING, UNUSED
    last_term, last, before = np.uint64(0), np.uint64(0), np.uint64(0)
    for occurrence in occurrences:
        word = words[occurrence.word]
        if word.is_unread:
            continue
        gloss, asks = np.uint64(word.gloss), occurrence.end < len(prose) and prose[occurrence.end] == ord("?")
        slots[count, 0] = _slot(0, word.term, 0)
        slots[count, 1] = _slot(1, gloss, 0)
        slots[count, 2] = _slot(2, word.term, last_term)
        # Languages differ in their order of words.
        slots[count, 3] = _slot(3, min(gloss, last), max(gloss, last))
        slots[count, 4] = _slot(4, min(gloss, before), max(gloss, before))
        slots[count, 5] = _slot(5, word.ending, asks)
        _drop_repeats(slots[count], seen)
        values[count] = _HALF_AT / (_HALF_AT + count)
        squares += values[count] ** 2
        last_term, last, before, count = word.term, gloss, last, count + 1
        if count == WORDS_READ:
            break
    for place in range(count):
        values[place] /= sqrt(squares)
    return count


@inner
def _drop_repeats(slots: Rows, seen: Rows) -> None:
    """Counts a feature once a post. Otherwise an ending that every word has would outweigh all the rest."""
    for feature in range(FEATURES_OF_A_WORD):
        slot, place = slots[feature], np.uint32(slots[feature] & (_SEEN - 1))
        slots[feature], seen[place] = UNUSED if seen[place] == slot else slot, slot


@compiled
def features_of(posts: Rows, occurrences: Rows, words: Rows, prose: Rows) -> tuple[Rows, Rows]:
    """For each post and word read, the slots and their value, which is 0 past the post's end."""
    slots = np.zeros((len(posts), WORDS_READ, FEATURES_OF_A_WORD), np.int32)
    values = np.zeros((len(posts), WORDS_READ), np.float32)
    seen = np.empty(_SEEN, np.int32)
    for number, post in enumerate(posts):
        its_words = occurrences[post.first_word : post.end_word]
        _features(its_words, words, prose[: post.body_end], slots[number], values[number], seen)
    return slots, values


@compiled
def read_scores(posts: Rows, occurrences: Rows, words: Rows, prose: Rows, reader: Reader) -> None:
    """Scores each post whole, its title alone, and its body, which counts if the title is a repeated one."""
    slots = np.empty((WORDS_READ, FEATURES_OF_A_WORD), np.int32)
    values, sums = np.empty(WORDS_READ, np.float32), np.empty(SCORES, np.float32)
    seen = np.empty(_SEEN, np.int32)
    for post in posts:
        first, body, end = post.first_word, post.body_word, post.end_word
        for part, (start, stop) in enumerate(((first, end), (body, end), (first, body))):
            # Most posts have no title, and then all three parts get the scores of the whole.
            if part == WHOLE or first < body:
                count = _features(occurrences[start:stop], words, prose[: post.body_end], slots, values, seen)
                _add_up(slots[:count], values, reader, sums)
            for score in range(SCORES):
                post.scores[part, score] = sums[score]


@inner
def _add_up(slots: Rows, values: Rows, reader: Reader, sums: Rows) -> None:
    """Leaves the probabilities in `sums`."""
    for place in range(len(slots)):
        for feature in range(FEATURES_OF_A_WORD):
            prefetch(reader.weights, slots[place, feature])
    for score in range(SCORES):
        sums[score] = reader.biases[score]
    for place in range(len(slots)):
        value = values[place] * np.float32(WEIGHT_STEP)
        # A tuple stays in registers. From an array the compiler would read the slots again for each score,
        # since it cannot tell that writing to `sums` leaves them alone.
        rows = to_fixed_tuple(slots[place], FEATURES_OF_A_WORD)
        for score in range(SCORES):
            total = np.int32(0)
            for row in rows:
                total = np.int32(total + reader.weights[np.uint32(row), score])
            sums[score] += value * np.float32(total)
    for score in range(SCORES):
        sums[score] = 1 / (1 + exp(-sums[score]))

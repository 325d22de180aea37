"""What each word means to the detector. Python works that out once a word; compiled code looks it up.

The lexicon is only a cache: emptying it changes no result.
"""

import re
from functools import cache

import numpy as np
import Stemmer

from detection.keys import word_keys
from detection.tables import Keyed, Rows, keyed, refilled
from detection.text.alphabet import fold
from detection.text.frequencies import word_frequencies
from detection.text.unspaced import chinese_frequencies
from detection.text.vocabulary import ALWAYS, SOFT, Vocabulary

# `key` is the word's and `term` its stem's. `prior` is the stem's share of general language.
WORD = np.dtype([("key", "u8"), ("term", "u8"), ("prior", "f4"), ("stop_in", "u2"), ("is_grave", "?"), ("is_soft", "?")])
# The keys of a phrase's first unit, first two units and so on. Only the whole phrase has a `kind`.
PHRASE = np.dtype([("key", "u8"), ("languages", "u4"), ("kind", "u2"), ("is_grave", "?")], align=True)

# A phrase's units are stems or, in unspaced scripts, characters.
_UNIT = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[\w']+(?:\.\d+)*")
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|dell|nell|all)'(?=\w\w)", re.MULTILINE)
_CONTRACTED_NOT = re.compile(r"^\w+n't$", re.MULTILINE)
_stem = Stemmer.Stemmer("english", 0).stemWords


def _plain(words: list[str]) -> list[str]:
    """Folded words, with "won't" as "not" and "l'eau" as "eau"."""
    text = fold("\n".join(words))
    if "'" in text:
        text = _ELISION.sub("", _CONTRACTED_NOT.sub("not", text))
    return text.split("\n")


def term_key(word: str) -> int:
    """The key under which a word and its inflections are counted."""
    return int(word_keys(_stem(_plain([" ".join(word.split())])))[0])


@cache
def _english_frequencies() -> dict[str, float]:
    words, shares = word_frequencies("en")
    frequencies: dict[str, float] = {}
    for stem, share in zip(_stem(words), shares, strict=True):
        frequencies[stem] = frequencies.get(stem, 0) + share
    return frequencies


class Meanings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._stop_words = vocabulary.stop_words
        self._grave = set(_stem(_plain([phrase.text for phrase in vocabulary.phrases if phrase.is_grave])))
        self._soft = set(_stem(_plain([phrase.text for phrase in vocabulary.phrases if phrase.kind & SOFT])))

    def describe(self, words: list[str], rows: Rows) -> None:
        """Fills in the WORD rows of words that are met for the first time."""
        plain = _plain(words)
        stems = _stem(plain)
        english = _english_frequencies()
        rows["term"] = word_keys(stems)
        rows["prior"] = [(chinese_frequencies() if "\u3400" <= stem < "\ua000" else english).get(stem, 0) for stem in stems]
        rows["is_grave"] = [stem in self._grave for stem in stems]
        rows["is_soft"] = [stem in self._soft for stem in stems]
        rows["stop_in"] = [
            ALWAYS if len(word) < 2 or word.isdecimal() else self._stop_words.get(word.partition("'")[0], 0)
            for word in plain
        ]


def phrase_table(vocabulary: Vocabulary) -> Keyed:
    texts = fold("\n".join(" ".join(phrase.text.split()) for phrase in vocabulary.phrases)).split("\n")
    units = [_UNIT.findall(text) for text in texts]
    keys = iter(word_keys(_stem(_plain([unit for phrase in units for unit in phrase]))).tolist())
    rows: dict[int, tuple[int, int, bool]] = {}
    for phrase, its_units in zip(vocabulary.phrases, units, strict=True):
        key = 0
        for _ in its_units:
            key = phrase_key(key, next(keys))
            rows.setdefault(key, (0, 0, False))
        if its_units:
            rows[key] = (rows[key][0] | phrase.language, phrase.kind, rows[key][2] or phrase.is_grave)
    return refilled(keyed(PHRASE), np.array([(key, *row) for key, row in rows.items()], PHRASE))


def phrase_key(so_far: int, unit: int) -> int:
    """Twin of the step in `terms.find_phrases`. A one-word phrase gets the key of its term."""
    return (so_far * 31 + unit) % 2**64

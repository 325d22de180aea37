"""What each word means to the detector. Python works that out once a word; compiled code looks it up.

The lexicon is only a cache: emptying it changes no result.
"""

import re
from functools import cache

import numpy as np
import Stemmer

from detection.compiled import compiled
from detection.keys import word_keys
from detection.tables import NONE, Keyed, Rows, find, read_only
from detection.text.alphabet import fold
from detection.text.frequencies import word_frequencies
from detection.text.unspaced import ENTRY
from detection.text.vocabulary import ALWAYS, SOFT, Vocabulary

# `key` is the word's and `term` its stem's. `prior` is the stem's share of general language.
WORD = np.dtype(
    [
        ("key", "u8"),
        ("term", "u8"),
        ("distress", "c8"),
        ("prior", "f4"),
        ("stop_in", "u2"),
        ("is_soft", "?"),
        ("starts_phrase", "?"),
    ]
)
# The keys of a phrase's first unit, first two units and so on. Only the whole phrase has a `kind`.
PHRASE = np.dtype([("key", "u8"), ("languages", "u4"), ("kind", "u2"), ("is_grave", "?")], align=True)

# A phrase's units are stems or, in unspaced scripts, characters.
_UNIT = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[\w']+(?:\.\d+)*")
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|dell|nell|all)'(?=\w\w)")
_CONTRACTED_NOT = re.compile(r"^\w+n't$")
_stem = Stemmer.Stemmer("english", 0).stemWords


def _plain(words: list[str]) -> list[str]:
    """Folded words, with "won't" as "not" and "l'eau" as "eau"."""
    folded = fold("\n".join(words)).split("\n")
    return [_ELISION.sub("", _CONTRACTED_NOT.sub("not", word)) if "'" in word else word for word in folded]


def term_key(word: str) -> int:
    """The key under which a word and its inflections are counted."""
    return int(word_keys(_stem(_plain([" ".join(word.split())])))[0])


def units_of(text: str) -> list[str]:
    """The stems and unspaced characters of plain text, as compiled code reads them."""
    units: list[str] = _stem(_plain(_UNIT.findall(fold(text))))
    return list(filter(None, units))


@cache
def _english_priors() -> Keyed:
    words, shares = word_frequencies("en")
    keys, stem_of_word = np.unique(word_keys(_stem(words)), return_inverse=True)
    rows = np.zeros(len(keys), ENTRY)
    rows["key"], rows["share"] = keys, np.bincount(stem_of_word, shares)
    return read_only(rows)


class Meanings:
    def __init__(self, vocabulary: Vocabulary, phrases: Keyed, distress: Keyed) -> None:
        self._phrases, self._distress = phrases, distress
        self._stop_words = vocabulary.stop_words
        # A word means the same in every post, and the French "attention" is no alarm in English.
        common = [phrase for phrase in vocabulary.phrases if phrase.language == ALWAYS]
        self._soft = _term_set([phrase.text for phrase in common if phrase.kind & SOFT])

    def describe(self, words: list[str], rows: Rows, dictionary: Keyed) -> None:
        """Fills in the WORD rows of words that are met for the first time."""
        plain = _plain(words)
        stop_in = self._stop_words.get
        rows["term"] = word_keys(_stem(plain))
        rows["stop_in"] = [
            ALWAYS if len(word) < 2 or word.isdecimal() else stop_in(word.partition("'")[0], 0)
            for word in plain
        ]
        _look_up_terms(rows, dictionary, _english_priors(), self._soft, self._phrases, self._distress)


def _term_set(words: list[str]) -> Keyed:
    return read_only(np.unique(word_keys(_stem(_plain(words)))).view([("key", "u8")]))


@compiled
def _look_up_terms(
    words: Rows, chinese: Keyed, english: Keyed, soft: Keyed, phrases: Keyed, distress: Keyed
) -> None:
    for word in words:
        for language in (english, chinese):
            entry = find(language, word.term)
            if entry != NONE:
                word.prior = language.rows[entry].share
        word.is_soft = find(soft, word.term) != NONE
        word.starts_phrase = find(phrases, word.term) != NONE
        entry = find(distress, word.term)
        if entry != NONE:
            word.distress = distress.rows[entry].weight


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
    return read_only(np.array([(key, *row) for key, row in rows.items()], PHRASE))


def phrase_key(so_far: int, unit: int) -> int:
    """Twin of the step in `terms.find_phrases`. A one-word phrase gets the key of its term."""
    return (so_far * 31 + unit) % 2**64

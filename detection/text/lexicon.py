"""What each word means to the detector. Python works that out once a word; compiled code looks it up.

The lexicon is only a cache: emptying it changes no result.
"""

import re
from functools import cache

import numpy as np
import Stemmer

from detection.jit.compiled import compiled
from detection.jit.keys import word_keys
from detection.jit.tables import NONE, Keyed, Rows, find, read_only
from detection.text.alphabet import fold
from detection.text.frequencies import word_frequencies
from detection.text.meaning import DIMENSIONS, look_up
from detection.text.unspaced import ENTRY, JAPANESE_SCRIPT, THAI_SCRIPT
from detection.text.vocabulary import ALWAYS, CHINESE, ENGLISH, JAPANESE, VOTED, is_latin, shipped_stop_words

# `key` finds the row, and `term` is the key of the word's stem. `prior` is its share of general language.
# `english` is the evidence that a post is English, or is not, and `vote` that for the languages in `stop_in`.
# `is_pair` marks two lone characters, each of which has an occurrence of its own too. The reader passes over
# those, and a board's own stop words. `meaning` explains the last three fields.
WORD = np.dtype(
    [
        ("key", "u8"),
        ("term", "u8"),
        ("stop_in", "i8"),
        ("prior", "f4"),
        ("english", "i1"),
        ("vote", "i1"),
        ("script", "u1"),
        ("is_pair", "?"),
        ("is_unread", "?"),
        ("gloss", "u4"),
        ("ending", "u4"),
        ("vector", "i1", DIMENSIONS),
    ],
    align=True,
)

_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|dell|nell|all)'(?=\w\w)")
_CONTRACTED_NOT = re.compile(r"^\w+n't$")
_HIRAGANA = re.compile(r"[ぁ-ゟー]+")
# Short or common words in hiragana alone are endings, particles and auxiliaries.
_GRAMMAR_SHARE = 2e-5
# Shares of English text: of "war" and "die", of ordinary words, and of names and borrowed words.
_CORE_ENGLISH, _COMMON_IN_ENGLISH, _KNOWN_IN_ENGLISH = 1e-4, 1e-5, 2e-6
_ROUND_CODES = (400, 500, 550)
# In the Gregorian and the Thai calendar.
_YEARS = (range(1900, 2100), range(2540, 2600))
_stem = Stemmer.Stemmer("english", 0).stemWords


def _plain(words: list[str]) -> list[str]:
    """Folded words, with "won't" as "not" and "l'eau" as "eau"."""
    folded = fold("\n".join(words)).split("\n")
    return [_ELISION.sub("", _CONTRACTED_NOT.sub("not", word)) if "'" in word else word for word in folded]


def term_key(word: str) -> int:
    """The key under which a word and its inflections are counted."""
    return int(word_keys(_stem(_plain([" ".join(word.split())])))[0])


@cache
def _english_priors() -> Keyed:
    words, shares = word_frequencies("en")
    keys, stem_of_word = np.unique(word_keys(_stem(words)), return_inverse=True)
    rows = np.zeros(len(keys), ENTRY)
    rows["key"], rows["share"] = keys, np.bincount(stem_of_word, shares)
    return read_only(rows)


def _may_be_code(digits: str) -> bool:
    """Whether a whole number could be an error code: it is no count, year, round amount or price."""
    if not 3 <= len(digits) <= 6:
        return False
    number = int(digits)
    is_amount = number % 50 == 0 or number % 100 == 99
    return number in _ROUND_CODES or not (is_amount or any(number in years for years in _YEARS))


def _is_fragment(word: str, script: int, prior: float) -> bool:
    """Whether a Japanese or Thai word is grammar, a drawn-out sound or what a wrong cut has left over."""
    if script == THAI_SCRIPT:
        return not prior and len(set(word)) < 3
    if _HIRAGANA.fullmatch(word):
        return len(word) < 3 or not 0 < prior < _GRAMMAR_SHARE
    return not prior and len(set(word) - {"ー"}) < 2


class WordDescriber:
    def __init__(self, stop_words: tuple[str, ...]) -> None:
        shipped = shipped_stop_words()
        own = [" ".join(fold(word).split()) for word in stop_words]
        self._own_stops = word_keys(_stem(own))
        self._stop_words = shipped | {word: shipped.get(word, 0) | ALWAYS for word in own}

    def describe(self, words: list[str], rows: Rows) -> None:
        """Completes the WORD rows of words that are met for the first time."""
        plain = _plain(words)
        rows["term"] = word_keys(_stem(plain))
        rows["stop_in"] = list(map(self._stop_in, plain, rows["script"].tolist(), rows["prior"].tolist()))
        # Letters, numbers and other scripts say nothing on which language a post's Latin words are in.
        rows["vote"] = [len(word) > 1 and word[0].isalpha() and is_latin(word) for word in plain]
        rows["is_unread"] = rows["is_pair"] | np.isin(rows["term"], self._own_stops)
        _weigh_against_english(rows, _english_priors())
        look_up(plain, rows)

    def _stop_in(self, word: str, script: int, prior: float) -> int:
        if len(word) < 2 or (word.isdecimal() and not _may_be_code(word)):
            return ALWAYS
        stop_in = self._stop_words.get(word.partition("'")[0], 0)
        if script in (JAPANESE_SCRIPT, THAI_SCRIPT):
            return ALWAYS if stop_in & (ALWAYS | JAPANESE) or _is_fragment(word, script, prior) else 0
        return ALWAYS if stop_in & CHINESE else stop_in & ~JAPANESE


@compiled
def _weigh_against_english(words: Rows, english: Keyed) -> None:
    for word in words:
        entry = find(english, word.term)
        if entry != NONE and not word.script:
            word.prior = english.rows[entry].share
        if not word.vote:
            continue
        is_known = word.prior >= _KNOWN_IN_ENGLISH
        if word.stop_in & ENGLISH:
            # "In" and "was" are German too.
            word.english, word.vote = 0 if word.stop_in & VOTED else 2, 0
        elif word.stop_in & VOTED:
            word.english, word.vote = (0, 1 + (word.prior < _CORE_ENGLISH)) if is_known else (-2, 3)
        else:
            word.english, word.vote = int(word.prior >= _COMMON_IN_ENGLISH) - int(not is_known), 0

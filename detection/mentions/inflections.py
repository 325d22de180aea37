"""Whether two words are forms of one, where the detector's English stems do not say so."""

from contextlib import suppress
from functools import cache, lru_cache
from itertools import takewhile

import numpy as np
import Stemmer

from detection.jit.compiled import compiled
from detection.jit.tables import Rows
from detection.text.terms import language_of
from detection.text.vocabulary import FIRST_VOTED, FUNCTION_WORDS_FILE, MAX_LANGUAGES, written_lists

# Every bit: the post could be in any language.
ANY_LANGUAGE = -1
# Shorter stems make one word of too many.
_LEAST_STEM = 3
_SNOWBALL_NAMES = {"nb": "no", "sh": "sr", "ms": "id", "sk": "cs"}


def is_form_of(word: str, other: str, languages: int) -> bool:
    """Both are folded. `languages` are bits, as `voted_languages` gives them."""
    if _is_korean(other):
        # Particles and endings are written on, and Snowball has no Korean.
        return word.startswith(other) and len(other) > 1
    pairs = zip(_stemmers(), _stems(word), _stems(other), strict=True)
    return any(bit & languages and one == two and len(one) >= _LEAST_STEM for (bit, _), one, two in pairs)


def shared_start(word: str) -> str:
    """What all forms of a folded word begin with."""
    if _is_korean(word):
        return word
    in_english = _shared_length(word, Stemmer.Stemmer("english").stemWord(word))
    return word[: min(in_english, max(_LEAST_STEM, _shared_length(word, *_stems(word))))]


@compiled
def voted_languages(occurrences: Rows, first: int, end: int, words: Rows) -> int:
    return language_of(occurrences, first, end, words, np.zeros(MAX_LANGUAGES, np.int64))


def _shared_length(*words: str) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*words, strict=False))))


def _is_korean(word: str) -> bool:
    return "가" <= word[-1] <= "힣"


@lru_cache(maxsize=10_000)
def _stems(word: str) -> tuple[str, ...]:
    return tuple(stemmer.stemWord(word) for _, stemmer in _stemmers())


@cache
def _stemmers() -> list[tuple[int, Stemmer.Stemmer]]:
    """With the bit of each one's language, which follows the order of the lists of stop words."""
    lines = FUNCTION_WORDS_FILE.read_text(encoding="utf-8").splitlines()[1:]
    stemmers = []
    for number, code in enumerate(written_lists() | dict(line.split("\t") for line in lines), FIRST_VOTED):
        with suppress(KeyError):
            stemmers.append((1 << number, Stemmer.Stemmer(_SNOWBALL_NAMES.get(code, code), 0)))
    return stemmers

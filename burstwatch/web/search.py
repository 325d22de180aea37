"""Finds topics by whole words and their English inflections, as the detector counts them.

A report cannot run the stemmer, so it carries each topic's stems and the words that have them.
"""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex
import Stemmer
from msgspec import Struct

from detection.text.frequencies import word_frequencies

# These patterns are run by the report's script too, so they must mean the same in JavaScript.
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean have no space at the end of every word.
_UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_LETTER = rf"(?:(?!{_UNSPACED})[\p{{L}}\p{{M}}\p{{N}}])"
# The "s" of "Utah's" is no word, and "5.7" is one.
_WORD = rf"(?!(?<=\p{{L}}['’])s(?!{_LETTER})){_LETTER}+(?:(?<=[0-9])\.[0-9]{_LETTER}*)*"
_PIECE = rf"({_WORD})|{_UNSPACED}+"
_ENDINGS = "", "s", "es", "ed", "ing"

_pieces = regex.compile(_PIECE).finditer
_stem = Stemmer.Stemmer("english").stemWord


class Index(Struct):
    """`stems` holds each word that is not its own stem, if a topic has that stem."""

    pattern: str
    topics: dict[str, str]
    stems: dict[str, str]


def matches(text: str, query: str) -> bool:
    """Whether the text has every word of the query. A query of signs alone is looked for as it is."""
    if not (wanted := _keys(query)):
        return _folded(query).strip() in _folded(text)
    return all(key in _searchable(text) for key in wanted)


def index(texts: dict[str, str]) -> Index:
    """For texts by topic id."""
    words = set(_words(texts.values()))
    stems = set(map(_stem, words))
    forms = {base + ending for base in words | stems for ending in _ENDINGS}
    forms.update(word_frequencies("en")[0])
    return Index(
        _PIECE,
        {key: _searchable(text) for key, text in texts.items()},
        {form: stem for form in sorted(forms) if (stem := _stem(form)) in stems and stem != form},
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _words(texts: Iterable[str]) -> Iterable[str]:
    return (piece[1] for text in texts for piece in _pieces(_folded(text)) if piece[1])


def _keys(text: str) -> list[str]:
    """A stem has a space at each end, so that it is found only whole. Unspaced text is found anywhere."""
    return [f" {_stem(piece[1])} " if piece[1] else piece[0] for piece in _pieces(_folded(text))]


@lru_cache(maxsize=20_000)
def _searchable(text: str) -> str:
    return "|".join(_keys(text))

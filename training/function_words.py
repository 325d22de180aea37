"""Writes the function words of every language that has frequencies but no written list.

    python -m training.function_words

They are a language's commonest words, corrected by `function_words.toml`. Reading all of wordfreq's lists
at start-up would take about a second.
"""

import tomllib
import unicodedata
from pathlib import Path

from detection.text.frequencies import listed_languages, word_frequencies
from detection.text.vocabulary import FUNCTION_WORDS_FILE, written_lists

# Below this share of running text, or past this many, most words have content.
LEAST_SHARE = 7e-4
MOST_WORDS = 130
# These lists count endings apart from their words, which leaves each word a smaller share.
_LEAST_SHARES = {"ko": 3e-4, "ja": 3e-4}
# English turns up in every list.
_STRAY = {"the", "and", "of"}
_TYPED_WITHOUT_ACCENTS = ("cs", "pl", "ro", "sk", "tr")
_UNACCENTED = str.maketrans("ıł", "il")
_SERBIAN = str.maketrans("abvgdđežzijklmnoprstćufhcčš", "абвгдђежзијклмнопрстћуфхцчш")
_CORRECTIONS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def spellings(word: str, language: str) -> set[str]:
    """wordfreq keeps one normal form of a word, and people write others."""
    if language == "el" and word.endswith("σ"):
        return {word, word[:-1] + "ς"}
    if language == "sh":
        return {word, word.replace("lj", "љ").replace("nj", "њ").translate(_SERBIAN)}
    if language in _TYPED_WITHOUT_ACCENTS:
        letters = unicodedata.normalize("NFD", word.translate(_UNACCENTED))
        return {word, letters.encode("ascii", "ignore").decode()}
    return {word}


def function_words(language: str) -> list[str]:
    least = _LEAST_SHARES.get(language, LEAST_SHARE)
    listed = zip(*word_frequencies(language), strict=True)
    common = [word for word, share in listed if share >= least and len(word) > 1 and word[0].isalpha()]
    content = set(_CORRECTIONS["content"].get(language, "").split())
    informal = _CORRECTIONS["informal"].get(language, "").split()
    words = {*common[:MOST_WORDS], *informal} - content - _STRAY
    # Turkish "şu" without its accent is "water".
    return sorted({spelling for word in words for spelling in spellings(word, language)} - content)


def main() -> None:
    languages = sorted(set(listed_languages()) - set(written_lists()))
    lines = [
        "# Generated from Robyn Speer's wordfreq (CC BY-SA 4.0) and PyThaiNLP (CC0).",
        *(f"{language}\t{' '.join(function_words(language))}" for language in languages),
    ]
    FUNCTION_WORDS_FILE.write_text("\n".join([*lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()

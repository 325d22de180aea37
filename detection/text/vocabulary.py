"""Stop words: from a written list for some languages, and by frequency for the rest."""

import tomllib
from functools import cache
from pathlib import Path

from detection.text.alphabet import fold

# Languages are bits. A word with ALWAYS is a term in no post: English, since forums mix it in, a board's own
# words, and those whose script tells their language. Any other bit applies to the posts that vote for it.
ALWAYS, ENGLISH = 1, 2
# These two share characters but not meanings, so they apply to the words that their dictionary has cut.
CHINESE, JAPANESE = 4, 8
FIRST_VOTED, MAX_LANGUAGES = 4, 63
VOTED = -1 << FIRST_VOTED

FUNCTION_WORDS_FILE = Path(__file__).with_name("function_words.tsv")
_UNVOTED = {"en": ALWAYS | ENGLISH, "zh": CHINESE, "ja": JAPANESE}
_GREEK_START = "\u0370"
_LATIN_ADDITIONS_START, _LATIN_ADDITIONS_END = "\u1e00", "\u1f00"


def written_lists() -> dict[str, str]:
    paths = sorted(Path(__file__).with_name("languages").glob("*.toml"))
    return {path.stem: tomllib.loads(path.read_text(encoding="utf-8"))["stop"] for path in paths}


def is_latin(word: str) -> bool:
    return word < _GREEK_START or _LATIN_ADDITIONS_START <= word < _LATIN_ADDITIONS_END


@cache
def shipped_stop_words() -> dict[str, int]:
    """For each folded word, the languages in which it is a stop word."""
    lines = FUNCTION_WORDS_FILE.read_text(encoding="utf-8").splitlines()[1:]
    lists = written_lists() | dict(line.split("\t") for line in lines)
    stop_in: dict[str, int] = {}
    for number, (language, words) in enumerate(lists.items(), FIRST_VOTED):
        for word in fold(words).split():
            bits = _UNVOTED.get(language) or (1 << number if is_latin(word) else ALWAYS)
            stop_in[word] = stop_in.get(word, 0) | bits
    return stop_in

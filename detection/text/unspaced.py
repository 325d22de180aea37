"""Cuts Chinese, Japanese and Thai into their likeliest dictionary words. Other scripts become pairs."""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import inner
from detection.jit.keys import EMPTY_KEY, extend, word_keys
from detection.jit.tables import NONE, Keyed, Row, Rows, find, read_only
from detection.text.alphabet import fold
from detection.text.frequencies import word_frequencies
from detection.text.scanning import Bytes

# How a word was cut. Each of the last three has a dictionary.
SPACED, CHINESE_SCRIPT, JAPANESE_SCRIPT, THAI_SCRIPT = range(4)

# `cost` is rarity in hundredths of a decade. Whole numbers break ties alike on every processor.
ENTRY = np.dtype([("key", "u8"), ("share", "f4"), ("cost", "i2"), ("starts_word", "?")], align=True)
# One character of a run, with the best cut of the rest of the run.
PLACE = np.dtype(
    [
        *((name, "i8") for name in ("character", "at", "cost", "word_end")),
        *((name, "?") for name in ("is_particle", "is_listed")),
    ]
)

_UNKNOWN_COST = 738
# Characters that alone make up a thousandth of all text are grammar, and start no name.
_PARTICLE_COST = 305
# Japanese writes more words with one character, so that two of them side by side are seldom a name.
_JAPANESE_PARTICLE_COST = 400
# As dear as about four listed words, so that only a compound of those is taken apart.
_KATAKANA_RUN_COST = 2200
_NEVER = 30_000
_LONG_VOWEL = ord("ー")
_THAI_MARKS = (ord("ๆ"), ord("ฯ"))


class Dictionary(NamedTuple):
    # The cost of each character as a word, by its code.
    characters: NDArray[np.int16]
    words: Keyed


def _dictionary(frequencies: dict[str, float]) -> Dictionary:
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


def _japanese() -> Dictionary:
    words, shares = word_frequencies("ja")
    # The text is folded to simplified characters, which makes a few words one.
    folded: dict[str, float] = defaultdict(float)
    for word, share in zip(fold("\n".join(words)).split("\n"), shares, strict=True):
        if "\u3040" <= min(word) <= "\u9fff":
            folded[word] += share
    japanese = _dictionary(folded)
    # Nearly any name can be spelt with katakana words of two letters, so they count only as a whole run.
    short = word_keys([word for word in folded if len(word) == 2 and all(map(_is_katakana, map(ord, word)))])
    japanese.words.rows["cost"][np.isin(japanese.words.rows["key"], short)] = _NEVER
    return japanese


@cache
def dictionary(script: int) -> Dictionary:
    if script == SPACED:
        return _dictionary({})
    if script == JAPANESE_SCRIPT:
        return _japanese()
    if script == THAI_SCRIPT:
        return _dictionary(dict(zip(*word_frequencies("th"), strict=True)))
    listed = zip(*word_frequencies("zh"), strict=True)
    return _dictionary({word: share for word, share in listed if "\u3400" <= min(word) <= "\u9fff"})


@inner
def scripts_in(text: Bytes, start: int, end: int) -> int:
    """A bit for each dictionary that the text needs. It is Chinese or Japanese, and never both."""
    highest = np.uint8(0)
    for at in range(start, end):
        highest = max(highest, text[np.uint64(at)])
    if highest < 0xE0:
        return 0
    han = kana = thai = 0
    for at in range(start, end - 2):
        first, second, third = text[np.uint64(at)], text[np.uint64(at + 1)], text[np.uint64(at + 2)]
        han += (first >= 0xE4) & (first <= 0xE9) | (first == 0xE3) & (second >= 0x90)
        # The dot and the dash that follow the katakana are used in Chinese too.
        kana += (first == 0xE3) & (second >= 0x81) & (second + (third >= 0xBB) <= 0x83)
        thai |= (first == 0xE0) & (second | 1 == 0xB9)
    # Chinese borrows the odd kana, but even a Japanese headline has more than that.
    is_japanese = 12 * kana > han
    return thai << THAI_SCRIPT | (1 << JAPANESE_SCRIPT if is_japanese else (han > 0) << CHINESE_SCRIPT)


@inner
def script_of(character: int, scripts: int) -> int:
    """Lao, Khmer and Burmese go the Chinese way, where no word of theirs is listed."""
    if character >= 0x3040:
        return JAPANESE_SCRIPT if scripts >> JAPANESE_SCRIPT & 1 else CHINESE_SCRIPT
    return THAI_SCRIPT if character < 0x0E80 else CHINESE_SCRIPT


@inner
def _is_katakana(character: int) -> bool:
    return 0x30A1 <= character <= 0x30FE


@inner
def _splits_thai_syllable(before: int, after: int) -> bool:
    """Some vowels are written before their consonant. The others, and the tone marks, come after it."""
    return 0x0E40 <= before <= 0x0E44 or 0x0E30 <= after <= 0x0E3A or (after >= 0x0E45 and after != 0x0E46)


@inner
def cut(run: Rows, length: int, dictionary: Dictionary, script: int) -> None:
    """Sets each place's `word_end`, so that following them from place 0 gives the likeliest words."""
    run[length].cost = 0
    # Where the present Thai syllable or run of katakana ends.
    unlisted_end = length
    for start in range(length - 1, -1, -1):
        place = run[start]
        cost, end = np.int64(dictionary.characters[place.character]), start + 1
        place.is_particle, place.is_listed = cost < _PARTICLE_COST, False
        if script == JAPANESE_SCRIPT:
            place.is_particle = cost < _JAPANESE_PARTICLE_COST or place.character < 0x3400
            if not _is_katakana(place.character):
                unlisted_end = start
            elif place.character == _LONG_VOWEL:
                cost = np.int64(_KATAKANA_RUN_COST)
            else:
                cost, end = np.int64(_KATAKANA_RUN_COST), unlisted_end
        elif script == THAI_SCRIPT:
            place.is_particle, end = True, unlisted_end
            if start and _splits_thai_syllable(run[start - 1].character, place.character):
                place.cost, place.word_end = _NEVER + run[end].cost, end
                continue
            unlisted_end = start
        place.cost, place.word_end = cost + run[end].cost, end
        _try_listed_words(run, length, start, dictionary.words)
    if script == THAI_SCRIPT:
        _join_unlisted(run, length)


@inner
def _try_listed_words(run: Rows, length: int, start: int, words: Keyed) -> None:
    place = run[start]
    key = extend(EMPTY_KEY, place.character)
    for end in range(start + 2, length + 1):
        key = extend(key, run[end - 1].character)
        row = find(words, key)
        if row == NONE:
            break
        entry = words.rows[row]
        if entry.cost + run[end].cost < place.cost:
            place.cost, place.word_end, place.is_listed = entry.cost + run[end].cost, end, True
        if not entry.starts_word:
            break


@inner
def _join_unlisted(run: Rows, length: int) -> None:
    """Makes one word of the Thai letters between two listed words."""
    for start in range(length - 1, -1, -1):
        place = run[start]
        if place.word_end < length and _is_unlisted(place) and _is_unlisted(run[place.word_end]):
            place.word_end = run[place.word_end].word_end


@inner
def _is_unlisted(place: Row) -> bool:
    return not place.is_listed and place.character not in _THAI_MARKS


@inner
def starts_pair(run: Rows, length: int, start: int) -> bool:
    """Whether this and the next word are lone characters, which together may be an unknown name."""
    is_pair = start + 1 < length and run[start].word_end == start + 1 and run[start + 1].word_end == start + 2
    return bool(is_pair and not run[start].is_particle and not run[start + 1].is_particle)

"""Distress: how much a post reads like a report of present trouble, as log-odds, in two readings.

As `news`, it is like a headline about an emergency. As `witness`, it is like someone to whom it is happening:
"mine too, since noon" counts without any listed word, and "I remember the great outage" does not.
Each is a linear model of the first words, stop words included, and of the kinds of the listed phrases.
`training/fit.py` fits the weights.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from math import sqrt
from typing import NamedTuple

import numpy as np

from detection.compiled import inlined
from detection.keys import Key, word_keys
from detection.tables import NONE, Keyed, Row, Rows, find, read_only
from detection.text.lexicon import phrase_key
from detection.text.terms import unit_key
from detection.text.vocabulary import ALWAYS, Kind
from detection.text.words import BREAK

# Words and unspaced characters that are read of a title, and of a body.
UNITS_READ = 48
# Added to the number of features, so that one word alone cannot score high.
PADDING = 4
GRAVE = "<grave>"
_LIMIT = 4.0

# Both readings travel as one complex number: news is the real part, and witness the imaginary.
_WEIGHT = np.dtype([("key", "u8"), ("weight", "c8")])


class Model(NamedTuple):
    """The weights as compiled code reads them. A word's own is copied into the lexicon."""

    of_key: Keyed
    of_character: Rows
    of_phrase: Rows
    # In a language whose words have no weights, the listed phrases must say it all.
    of_phrase_alone: Rows


def model_for(phrases: Rows) -> Model:
    return Model(
        weight_table(), character_weights(), phrase_weights(phrases, str), phrase_weights(phrases, alone)
    )


def kind_token(kind: Kind) -> str:
    return f"<{kind.name}>".lower()


def alone(kind: str) -> str:
    return f"{kind}alone"


@cache
def weights() -> dict[str, complex]:
    """By stem, unspaced character, pair of such characters with a space between, or kind of phrase."""
    lines = files("detection.text").joinpath("distress.tsv").read_text(encoding="utf-8").splitlines()
    return {
        token: complex(float(news), float(witness))
        for token, news, witness in (line.split("\t") for line in lines[1:])
    }


@cache
def weight_table() -> Keyed:
    tokens = [token.split() for token in weights()]
    firsts, lasts = (word_keys([token[place] for token in tokens]).tolist() for place in (0, -1))
    keys = [
        phrase_key(a, b) if len(token) > 1 else a for token, a, b in zip(tokens, firsts, lasts, strict=True)
    ]
    return read_only(np.array(list(zip(keys, weights().values(), strict=True)), _WEIGHT))


@cache
def character_weights() -> Rows:
    """By code, which is quicker than a search."""
    by_code = np.zeros(0x10000, np.complex64)
    for token, weight in weights().items():
        if len(token) == 1:
            by_code[ord(token)] = weight
    return by_code


def phrase_weights(phrases: Rows, token: Callable[[str], str]) -> Rows:
    of_kind = {int(kind): weights().get(token(kind_token(kind)), 0j) for kind in Kind}
    by_kind = np.array([of_kind.get(kind, 0j) for kind in phrases["kind"].tolist()])
    return by_kind + phrases["is_grave"] * weights().get(token(GRAVE), 0j)  # type: ignore[no-any-return]


@inlined
def _weight(table: Keyed, key: Key) -> complex:
    row = find(table, key)
    return 0j if row == NONE else table.rows[row].weight


@inlined
def _read(units: Rows, first: int, end: int, words: Rows, model: Model) -> tuple[complex, int]:
    total, features, read, previous = 0j, 0, 0, BREAK
    for at in range(first, end):
        unit = units[at]
        if unit != BREAK:
            total += words[unit].distress if unit >= 0 else model.of_character[-unit]
            features, read = features + 1, read + 1
            if unit < BREAK and previous < BREAK:
                total += _weight(
                    model.of_key, unit_key(previous, words) * np.uint64(31) + unit_key(unit, words)
                )
                features += 1
            if read == UNITS_READ:
                break
        previous = unit
    return total, features


@inlined
def weigh(post: Row, units: Rows, words: Rows, languages: int, mentions: Rows, model: Model) -> None:
    """Sets the distress of the post's title, of its body, and of both."""
    title, in_title = _read(units, post.first_unit, post.body_unit, words, model)
    body, in_body = _read(units, post.body_unit, post.end_unit, words, model)
    of_phrase = model.of_phrase
    if languages != ALWAYS:
        title, body, of_phrase = 0j, 0j, model.of_phrase_alone
    for mention in mentions[post.first_mention : post.end_mention]:
        if mention.in_title:
            title += of_phrase[mention.phrase]
        else:
            body += of_phrase[mention.phrase]
    post.title_distress = _scaled(title, in_title)
    post.body_distress = _scaled(body, in_body)
    post.distress = _scaled(title + body, in_title + in_body)


@inlined
def _scaled(total: complex, features: int) -> complex:
    scale = 1 / sqrt(features + PADDING)
    return complex(
        max(-_LIMIT, min(_LIMIT, total.real * scale)), max(-_LIMIT, min(_LIMIT, total.imag * scale))
    )

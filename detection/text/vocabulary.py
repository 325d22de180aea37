"""Stop words and trouble phrases, from one file for each language and from a board's settings."""

import tomllib
from enum import IntFlag
from functools import cache
from importlib.resources import files
from itertools import product
from typing import NamedTuple

from detection.text.alphabet import fold

# Languages are bits. English, Chinese and a board's own words apply to every post, since forums mix them in.
# Any other language applies to the posts in which its stop words are the commonest.
ALWAYS = 1
MAX_LANGUAGES = 16
_ALWAYS_APPLIED = ("en", "zh")


class Kind(IntFlag):
    """The kinds of trouble phrase. The language files describe them."""

    DANGER = 1
    OUTAGE = 2
    FAULT = 4
    LOSS = 8
    SECURITY = 16
    MONEY = 32
    NEGATION = 64
    ECHO = 128
    ONSET = 256
    ALARM = 512
    HAPPY = 1024
    REMOTE = 2048
    ORDER = 4096
    SCANDAL = 8192


# Most kinds say what is wrong. Soft ones say how people take it, calm ones that nothing is wrong now.
SOFT = int(Kind.ECHO | Kind.ONSET | Kind.ALARM)
CALM = int(Kind.HAPPY | Kind.REMOTE)


class Phrase(NamedTuple):
    text: str
    kind: Kind
    is_grave: bool
    language: int


class Vocabulary(NamedTuple):
    # For each word, the languages in which it is a stop word.
    stop_words: dict[str, int]
    phrases: list[Phrase]


@cache
def _shipped() -> Vocabulary:
    vocabulary = Vocabulary({}, [])
    paths = sorted(files("detection.text").joinpath("languages").iterdir(), key=lambda path: path.name)
    for number, path in enumerate(paths):
        language = ALWAYS if path.name.removesuffix(".toml") in _ALWAYS_APPLIED else 2 << number
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        for word in fold(data["stop"]).split():
            vocabulary.stop_words[word] = vocabulary.stop_words.get(word, 0) | language
        negations = _listed(data.get("negations", ""))
        for name, lists in data.get("trouble", {}).items():
            for weight, listed in lists.items():
                for text in _listed(listed):
                    wordings = product(*(negations if word == "NOT" else [word] for word in text.split()))
                    vocabulary.phrases.extend(
                        Phrase(" ".join(words), Kind[name.upper()], weight == "grave", language)
                        for words in wordings
                    )
    return vocabulary


def _listed(text: str) -> list[str]:
    return [item.strip() for item in text.replace("\n", ",").split(",") if item.strip()]


def vocabulary(stop_words: tuple[str, ...], trouble_words: tuple[str, ...]) -> Vocabulary:
    """The shipped vocabulary with a board's additions. Its stop words also silence trouble phrases."""
    shipped = _shipped()
    own_stops = {fold(word).strip() for word in stop_words}
    return Vocabulary(
        shipped.stop_words | dict.fromkeys(own_stops, ALWAYS),
        [phrase for phrase in shipped.phrases if phrase.text not in own_stops]
        + [Phrase(text, Kind.OUTAGE, True, ALWAYS) for text in trouble_words],
    )

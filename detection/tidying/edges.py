"""The words at the start or the end of a post, with what differs from post to post masked."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from detection.records import Post

_TOKEN = re.compile(
    r"(?P<word>[^\W\d]++(?!\d))|(?P<number>\w+)|(?P<name>\0+|<a\s[^<>]*+>[^<>]*+</a>)"
    r"|(?P<line>\n|</?(?:p|br|div|hr|li|tr)\b[^<>]*+>)|</?[a-zA-Z!][^<>]*+>|&#?\w+;"
)
_ADDRESS = re.compile(r"(?<![\"'=])https?://[^\s<>]+")
# A shorter name would be found inside other words.
_SHORTEST_NAME = 3


class Word(NamedTuple):
    mask: str
    # The characters from the edge of the post up to and including this word.
    reach: int
    # Counted from the edge.
    line: int


def edge_words(post: Post, is_end: bool, most_characters: int, most_words: int) -> list[Word]:
    """From the edge inwards. Links, the author and the title are "<name>", and numbers "<number>"."""
    text = post.text[-most_characters:] if is_end else post.text[:most_characters]
    if "://" in text:
        text = _ADDRESS.sub(lambda address: "\0" * len(address[0]), text)
    for name in post.title, post.author:
        if len(name) >= _SHORTEST_NAME:
            text = text.replace(name, "\0" * len(name))
    tokens: Iterable[re.Match[str]] = _TOKEN.finditer(text)
    words: list[Word] = []
    line = 0
    for token in reversed(list(tokens)) if is_end else tokens:
        if (kind := token.lastgroup) == "line":
            line += 1
        elif kind:
            reach = len(text) - token.start() if is_end else token.end()
            words.append(Word(token[0] if kind == "word" else f"<{kind}>", reach, line))
            if len(words) == most_words:
                break
    return words


def pair_keys(words: list[Word]) -> list[int]:
    """A digest for each word but the last, with the next one. A pair that comes again has another."""
    seen = Counter[str]()
    keys = []
    for outer, inner in pairwise(words):
        pair = f"{outer.mask} {inner.mask}"
        seen[pair] += 1
        keys.append(crc32(pair.encode(), seen[pair]))
    return keys


def rest_of_line(words: list[Word], offset: int) -> int:
    """How many words lie further in than this one, on its line."""
    return sum(word.line == words[offset].line for word in words[offset + 1 :])

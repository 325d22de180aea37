"""64-bit keys of strings (FNV-1a). They are stored, so the function must never change."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled, inner

# Keys are `Any` because compiled code reads them from rows, where mypy sees no types.
Key = Any

EMPTY_KEY = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)
# Names and terms share a table, and an author called "outage" is not the word.
_EMPTY_NAME = np.uint64(0x84222325CBF29CE4)


@inner
def extend(key: Key, unit: Any) -> Key:
    return (key ^ np.uint64(unit)) * _PRIME


@inner
def key_of_name(utf8: NDArray[np.uint8], start: int, end: int) -> Key:
    key = _EMPTY_NAME
    for at in range(start, end):
        key = extend(key, utf8[at])
    return key


@compiled
def _name_key(utf8: NDArray[np.uint8]) -> Key:
    return key_of_name(utf8, 0, len(utf8))


def name_key(name: str) -> int:
    """The key of an author, a post id or a thread id."""
    return int(_name_key(np.frombuffer(name.encode(errors="replace"), np.uint8)))


def name_keys(names: Iterable[str]) -> NDArray[np.uint64]:
    return np.array(list(map(name_key, names)), np.uint64)


@compiled
def _keys_of_lines(characters: NDArray[np.uint32], count: int) -> NDArray[np.uint64]:
    keys = np.empty(count, np.uint64)
    key, line = EMPTY_KEY, 0
    for character in characters:
        if character == 10:
            keys[line] = key
            key, line = EMPTY_KEY, line + 1
        else:
            key = extend(key, character)
    return keys


def code_points(words: Sequence[str]) -> NDArray[np.uint32]:
    """Each word is followed by a line break, and must hold none."""
    return np.frombuffer("\n".join([*words, ""]).encode("utf-32-le"), np.uint32)


def word_keys(words: Sequence[str]) -> NDArray[np.uint64]:
    return _keys_of_lines(code_points(words), len(words))

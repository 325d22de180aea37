"""How common words are in general language, from the data of Robyn Speer's wordfreq."""

import gzip
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec


def _read(name: str) -> Any:
    # Importing wordfreq takes ten times as long as reading its files.
    package = find_spec("wordfreq")
    assert package and package.origin
    path = Path(package.origin).with_name("data") / f"{name}.msgpack.gz"
    return msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))


def word_frequencies(language: str) -> tuple[list[str], list[float]]:
    """Words, and the share of running text that each makes up."""
    # After a header come lists of words, each a hundredth of a decade rarer than the one before.
    bands = _read(f"small_{language}")[1:]
    words = [word for band in bands for word in band]
    return words, [share for rank, band in enumerate(bands) for share in [10 ** (-rank / 100)] * len(band)]


def simplified_characters() -> dict[int, str]:
    """The simplified form of each traditional Chinese character."""
    mapping: dict[int, str] = _read("_chinese_mapping")
    return mapping

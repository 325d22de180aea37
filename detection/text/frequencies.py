"""How common words are in general language, from the data of Robyn Speer's wordfreq.

It has no Thai. That list comes from PyThaiNLP, by way of `training/thai_words.py`.
"""

import gzip
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec

THAI_FILE = Path(__file__).with_name("thai.msgpack.gz")


def _wordfreq_folder() -> Path:
    # Importing wordfreq takes ten times as long as reading its files.
    package = find_spec("wordfreq")
    assert package and package.origin
    return Path(package.origin).with_name("data")


def _read(name: str) -> Any:
    path = THAI_FILE if name == "small_th" else _wordfreq_folder() / f"{name}.msgpack.gz"
    return msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))


def listed_languages() -> list[str]:
    names = (path.name.partition(".")[0] for path in _wordfreq_folder().glob("small_*"))
    return sorted(["th", *(name.removeprefix("small_") for name in names)])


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

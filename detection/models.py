"""The detector's fitted models: a folder with the reader's weights and the judge's formulas."""

import re
import zlib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

import msgspec
import numpy as np

from detection.errors import BurstwatchError
from detection.kernel.judge import Formulas, Judge, judge_of
from detection.settings import BoardSettings
from detection.text import Splitter
from detection.text.reader import SCORES, SLOTS, Reader

SHIPPED = Path(__file__).with_name("fitted")
READER_FILE, JUDGE_FILE = "reader.npz", "judge.json"
MAX_JUDGE_BYTES = 5_000_000


@cache
def load_reader(folder: str | None) -> Reader:
    """None is the shipped folder. Raises BurstwatchError, as all here do."""
    path = Path(folder or SHIPPED, READER_FILE)
    try:
        with np.load(path) as arrays:
            reader = Reader(arrays["weights"], arrays["biases"])
    except OSError as error:
        raise BurstwatchError(f"cannot read the model {path}: {error.strerror or error}") from None
    except (BadZipFile, EOFError, KeyError, RuntimeError, TokenError, TypeError, ValueError, zlib.error):
        raise BurstwatchError(
            f"the model {path} is damaged: it is no archive of weights and biases"
        ) from None
    kinds = [(array.shape, array.dtype.name, array.flags.c_contiguous) for array in reader]
    is_whole = kinds == [((SLOTS, SCORES), "int8", True), ((SCORES,), "float32", True)]
    if not (is_whole and np.isfinite(reader.biases).all()):
        raise BurstwatchError(f"the model {path} does not suit this release; run `burstwatch fit` again")
    return reader


def load_formulas(folder: str | None) -> dict[str, Formulas]:
    path = Path(folder or SHIPPED, JUDGE_FILE)
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(MAX_JUDGE_BYTES), type=dict[str, Formulas])
    except OSError as error:
        raise BurstwatchError(f"cannot read the model {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BurstwatchError(f"the model {path} is damaged: {error}") from None


@cache
def load_judge(folder: str | None) -> Judge:
    try:
        return judge_of(load_formulas(folder))
    except ValueError as error:
        raise BurstwatchError(
            f"the model {Path(folder or SHIPPED, JUDGE_FILE)} does not suit this release ({error}); "
            "run `burstwatch fit` again"
        ) from None


def load_models(boards: Iterable[BoardSettings]) -> None:
    """So that a bad folder stops the start, and not the first post of its board."""
    for board in boards:
        load_reader(board.detector_model)
        load_judge(board.detector_model)


def splitter_for(settings: BoardSettings) -> Splitter:
    return _splitter(settings.stop_words, settings.trouble_words, settings.detector_model)


@lru_cache(maxsize=32)
def _splitter(stop_words: tuple[str, ...], trouble_words: tuple[str, ...], folder: str | None) -> Splitter:
    return Splitter(stop_words, trouble_words, load_reader(folder))


def save_reader(reader: Reader, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / READER_FILE, weights=reader.weights, biases=reader.biases)


def save_formulas(formulas: dict[str, Formulas], folder: Path) -> None:
    indented = msgspec.json.format(msgspec.json.encode(formulas), indent=1).decode()
    # A leaf reads best on one line.
    text = re.sub(r"\n {5,}|\n {4}(?=\])", "", indented)
    (folder / JUDGE_FILE).write_text(text + "\n", encoding="utf-8")

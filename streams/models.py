"""Model files: the shipped ones by name, and users' own by path."""

import re
from importlib.resources import files
from pathlib import Path

import msgspec

from detection.classifier.model import TypeModel
from detection.errors import BurstwatchError

PAPER_MODELS = ("paper-five", "paper-three")
SHIPPED_MODELS = ("live", "counts", *PAPER_MODELS)
MAX_MODEL_BYTES = 1_000_000


def shipped_file(name: str, for_events: bool = True) -> Path:
    stem = f"{name}-events" if for_events and name in PAPER_MODELS else name
    return Path(str(files("detection.classifier")), "models", f"{stem}.json")


def load_model(name_or_path: str | None, for_events: bool = True) -> TypeModel:
    """The outbreak power of topics is unlike other series, so each has its own default and its own fits."""
    name = name_or_path or ("live" if for_events else "counts")
    source = shipped_file(name, for_events) if name in SHIPPED_MODELS else Path(name)
    try:
        with source.open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        hint = f"give a file or one of {', '.join(SHIPPED_MODELS)}"
        raise BurstwatchError(f"cannot read the model {name}: {error.strerror}; {hint}") from None
    if len(content) > MAX_MODEL_BYTES:
        raise BurstwatchError(f"{name} is not a model: it is over {MAX_MODEL_BYTES} bytes")
    try:
        return msgspec.json.decode(content, type=TypeModel)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BurstwatchError(f"the model {name} is damaged: {error}") from None


def save_model(model: TypeModel, path: Path) -> None:
    """Replaces the file in one step, so that a starting worker never reads half a model."""
    indented = msgspec.json.format(msgspec.json.encode(model)).decode()
    # A list of numbers reads best on one line.
    text = re.sub(r"\[\n([-+.,e\d\s]+)\]", lambda numbers: f"[{' '.join(numbers[1].split())}]", indented)
    temporary = path.with_name(f"{path.name}.part")
    try:
        temporary.write_text(text + "\n", encoding="utf-8")
        temporary.replace(path)
    except OSError as error:
        raise BurstwatchError(f"cannot write the model {path}: {error.strerror}") from None

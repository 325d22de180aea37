"""One message for any file that a command cannot write."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike

from detection.errors import BurstwatchError


@contextmanager
def writing(path: str | PathLike[str]) -> Iterator[None]:
    """`path` is named if the error names no file, as when the disk is full."""
    try:
        yield
    except OSError as error:
        raise BurstwatchError(f"cannot write {error.filename or path}: {error.strerror}") from None

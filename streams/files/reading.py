"""From paths to batches of records."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from detection.errors import BurstwatchError
from streams.files.batches import FileBatch
from streams.files.input_file import STDIN, InputFile, open_input
from streams.files.json_lines import in_time_order
from streams.files.options import ReadOptions
from streams.files.recognise import read_file
from streams.files.sorting import sort_by_time


def read_batches(
    paths: Sequence[str], options: ReadOptions, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Iterator[FileBatch]:
    """The files' posts, stably sorted by time unless `options.as_is`; then those of "-" as they arrive.

    Blocks while it reads. `on_progress` gets the bytes done and the bytes in all, to which pipes add nothing.
    Raises BurstwatchError: at once for a missing file, and on the way for one that cannot be understood.
    """
    files = [path for path in paths if path != STDIN]
    total = sum(map(_size, files))
    if options.as_is:
        return _reported(_read(paths, options), total, on_progress)
    batches = sort_by_time(_read(files, options), options.sort_bytes, lambda: _in_order(files, options))
    if STDIN in paths:
        batches = chain(batches, _read([STDIN], options))
    return _reported(batches, total, on_progress)


def _size(path: str) -> int:
    if Path(path).is_dir():
        raise BurstwatchError(f"{path} is a folder: name the files in it")
    if not os.access(path, os.R_OK):
        reason = "permission denied" if os.access(path, os.F_OK) else "no such file"
        raise BurstwatchError(f"cannot read {path}: {reason}")
    return Path(path).stat().st_size


def _opened(paths: Sequence[str], options: ReadOptions) -> Iterator[InputFile]:
    for path in paths:
        with open_input(path, options.encoding) as file:
            yield file


def _read(paths: Sequence[str], options: ReadOptions) -> Iterator[FileBatch]:
    for file in _opened(paths, options):
        yield from read_file(file, options)


def _in_order(paths: Sequence[str], options: ReadOptions) -> bool:
    can_look_ahead = all(Path(path).is_file() for path in paths) and not options.columns
    return can_look_ahead and in_time_order(_opened(paths, options))


def _reported(
    batches: Iterator[FileBatch], total: int, on_progress: Callable[[int, int], None]
) -> Iterator[FileBatch]:
    done = 0
    for batch in batches:
        if batch.records or batch.dead_letters:
            yield batch
        done += batch.progress
        on_progress(min(done, total), total)
    on_progress(total, total)

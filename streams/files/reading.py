"""From paths to batches of records."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from detection.errors import BurstwatchError
from detection.records import Forget
from streams.files.batches import FileBatch
from streams.files.input_file import STDIN, open_input
from streams.files.json_lines import in_time_order
from streams.files.options import ReadOptions
from streams.files.recognise import read_file
from streams.files.sorting import sort_by_time
from streams.files.threads import Threads


def read_batches(
    paths: Sequence[str], options: ReadOptions, on_progress: Callable[[int, int], None] = lambda *_: None
) -> Iterator[FileBatch]:
    """The files' posts, stably sorted by time unless `options.as_is`; then those of "-" as they arrive.

    Blocks while it reads. `on_progress` gets the bytes done and the bytes in all, to which pipes add nothing.
    Raises BurstwatchError: at once for a missing file, and on the way for one that cannot be understood.
    """
    total = sum(_size(path) for path in paths if path != STDIN)
    return _batches(paths, options, total, on_progress)


def _batches(
    paths: Sequence[str], options: ReadOptions, total: int, on_progress: Callable[[int, int], None]
) -> Iterator[FileBatch]:
    threads = Threads()
    files = [path for path in paths if path != STDIN]
    if options.as_is:
        batches = _read(paths, options, threads)
    else:
        batches = _read(files, options, threads)
        if not _in_order(files, options):
            batches = sort_by_time(batches, options.sort_bytes)
        batches = chain(batches, _read([STDIN] * (STDIN in paths), options, threads))
    done = 0
    for batch in batches:
        threads.resolve(batch.records)
        if batch.records or batch.dead_letters:
            yield batch
        done += batch.progress
        on_progress(min(done, total), total)
    on_progress(total, total)


def arrange(batches: Iterator[FileBatch], options: ReadOptions, threads: Threads) -> Iterator[FileBatch]:
    """Does for batches from elsewhere what `read_batches` does for those of files."""
    batches = (_on_board(batch, options.board, "the source") for batch in batches)
    for batch in batches if options.as_is else sort_by_time(batches, options.sort_bytes):
        threads.resolve(batch.records)
        yield batch


def _size(path: str) -> int:
    if Path(path).is_dir():
        raise BurstwatchError(f"{path} is a folder: name the files in it")
    if not os.access(path, os.R_OK):
        reason = "permission denied" if os.access(path, os.F_OK) else "no such file"
        raise BurstwatchError(f"cannot read {path}: {reason}")
    return Path(path).stat().st_size


def _read(paths: Sequence[str], options: ReadOptions, threads: Threads) -> Iterator[FileBatch]:
    for path in paths:
        with open_input(path, options.encoding) as file:
            for batch in read_file(file, options, threads):
                yield _on_board(batch, options.board, path)


def _on_board(batch: FileBatch, board: str | None, source: str) -> FileBatch:
    if board:
        if any(isinstance(record, Forget) and not record.author for record in batch.records):
            raise BurstwatchError(
                f"{source} asks to forget a board, which --board would turn on all its posts"
            )
        for record in batch.records:
            record.board = board
    return batch


def _in_order(paths: Sequence[str], options: ReadOptions) -> bool:
    def line_blocks() -> Iterator[list[bytes]]:
        for path in paths:
            with open_input(path, options.encoding) as file:
                yield from file.line_blocks()

    can_look_ahead = all(Path(path).is_file() for path in paths) and not (
        options.columns or options.date_format or options.date_zone
    )
    return can_look_ahead and in_time_order(line_blocks())

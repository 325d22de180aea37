"""Tells a file's format from its first bytes."""

from collections.abc import Iterator

from streams.files.batches import FileBatch
from streams.files.input_file import InputFile
from streams.files.json_lines import read_records
from streams.files.options import ReadOptions


def read_file(file: InputFile, options: ReadOptions) -> Iterator[FileBatch]:
    return read_records(file)

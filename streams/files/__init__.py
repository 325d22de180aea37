"""Posts from files and standard input, whatever their format, in time order and in bounded memory."""

from streams.files.batches import FileBatch
from streams.files.options import ReadOptions
from streams.files.reading import read_batches

__all__ = ["FileBatch", "ReadOptions", "read_batches"]

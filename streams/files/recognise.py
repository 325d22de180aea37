"""Tells a file's format from its first bytes, and imports only the parser that it needs."""

import re
from collections.abc import Iterator

from detection.errors import BurstwatchError
from streams.files.batches import FileBatch
from streams.files.input_file import InputFile
from streams.files.json_items import read_document, read_lines, sample_lines
from streams.files.options import ReadOptions
from streams.files.threads import Threads

_XML_ROOT = re.compile(rb"<([\w:]+)")
_MBOX = re.compile(rb"From [^\r\n]*[\r\n]+[\w-]+:")
_JSON = re.compile(rb'\{|\[\s*[\[\]{"n]')
# A line that opens an object with a key, alone or in an array. In a cell of CSV the quotes would be doubled.
_JSON_BELOW = re.compile(rb'^[ \t]*+(?:\[\s*+)?\{\s*+"[^"]', re.MULTILINE)


def read_file(file: InputFile, options: ReadOptions, threads: Threads) -> Iterator[FileBatch]:
    start = file.head.lstrip()[:10_000]
    if not start:
        return iter(())
    if start.startswith(b"<") and (root := _XML_ROOT.search(start)):
        from streams.files.xml_files import read_feed, read_stack_exchange

        return read_stack_exchange(file, options) if root[1] == b"posts" else read_feed(file)
    if _MBOX.match(start):
        from streams.files.mbox import read_mbox

        return read_mbox(file, threads)
    if sample := sample_lines(file.head):
        return read_lines(file, sample, options, threads)
    if _JSON.match(start):
        return read_document(file, options, threads)
    from streams.files.tables import read_table

    try:
        return read_table(file, options)
    except BurstwatchError:
        if not (found := _JSON_BELOW.search(file.head, endpos=10_000)):
            raise
    line = file.head.count(b"\n", 0, found.start()) + 1
    raise BurstwatchError(
        f"its JSON begins only on line {line}: remove the comment, code fence or other text around it"
    )

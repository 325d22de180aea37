"""Saved feeds, and the Posts.xml of a Stack Exchange dump."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from detection.errors import BurstwatchError
from streams.codec import MAX_RECORD_BYTES
from streams.files.batches import FileBatch, Numbered, batches_of
from streams.files.input_file import BLOCK_BYTES, InputFile
from streams.files.options import ReadOptions
from streams.formats.feed import entry_post
from streams.formats.feed_xml import MAX_FEED_BYTES, parse_feed
from streams.formats.names import board_at, site_named
from streams.formats.stackexchange import row_post

MAX_DEPTH = 20


def read_feed(file: InputFile) -> Iterator[FileBatch]:
    content = b""
    for block in file.blocks():
        if len(content := content + block) > MAX_FEED_BYTES:
            break
    feed = parse_feed(content)
    board = board_at(feed.site) or "feed"
    return batches_of(file, "entry", enumerate(feed.entries, 1), lambda e: entry_post(e, board, feed.site))


def read_stack_exchange(file: InputFile, options: ReadOptions) -> Iterator[FileBatch]:
    # A dump unpacks into a folder that is named after its site.
    folder = Path(file.name).absolute().parent.name
    board = options.board or (folder if site_named(folder) else "stackexchange")
    site = site_named(board)
    return batches_of(file, "row", _rows(file), lambda row: row_post(row, board, site))


class _RowCollector:
    def __init__(self) -> None:
        self.rows: list[dict[str, str]] = []
        self._depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise BurstwatchError(f"its XML is nested over {MAX_DEPTH} deep")
        if tag == "row":
            self.rows.append(attributes)

    def end(self, _tag: str) -> None:
        self._depth -= 1

    def doctype(self, *_declared: str) -> None:
        raise BurstwatchError("it declares a document type or XML entities, which are refused")

    def close(self) -> None:
        """lxml calls this at the end."""


def _rows(file: InputFile) -> Numbered[dict[str, str]]:
    collector = _RowCollector()
    parser = etree.XMLParser(target=collector, encoding="utf-8")
    count = bytes_without_a_row = 0
    try:
        for block in file.blocks():
            parser.feed(block)
            bytes_without_a_row = 0 if collector.rows else bytes_without_a_row + len(block)
            if bytes_without_a_row > BLOCK_BYTES + MAX_RECORD_BYTES:
                raise BurstwatchError(f"row {count + 1} is over {MAX_RECORD_BYTES} bytes")
            yield from enumerate(collector.rows, count + 1)
            yield None
            count += len(collector.rows)
            collector.rows.clear()
        parser.close()
        yield from enumerate(collector.rows, count + 1)
    except etree.XMLSyntaxError as error:
        raise BurstwatchError(f"its XML is broken: {error.msg}") from error

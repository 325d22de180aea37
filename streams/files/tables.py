"""CSV and TSV."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import islice

from detection.errors import BurstwatchError
from detection.records import Post
from streams.codec import InvalidRecord
from streams.files.batches import FileBatch, Numbered, batches_of
from streams.files.input_file import InputFile
from streams.files.options import ReadOptions
from streams.formats.rows import Columns, MissingColumn

DELIMITERS = ",\t;|"
# A title or notes may come before the header.
HEADER_WITHIN_LINES = 20
MAX_HEADER_BYTES = 50_000
# A row that is too large for a post is still read to its end, so that its lines are not taken for rows.
MAX_ROW_BYTES = 32_000_000


def read_table(file: InputFile, options: ReadOptions) -> Iterator[FileBatch]:
    csv.field_size_limit(3 * MAX_ROW_BYTES)
    header_line, delimiter, header, columns = _find_header(file.head, options)

    def to_post(row: list[str] | InvalidRecord) -> Post | None:
        if isinstance(row, InvalidRecord):
            raise row
        if row == header or not any(map(str.strip, row)):
            return None
        if any(map(str.strip, row[len(header) :])):
            raise InvalidRecord(
                "bad_field", f"{len(row)} cells under {len(header)} columns; is a quote missing?"
            )
        try:
            "".join(row).encode()
        except UnicodeEncodeError:
            raise InvalidRecord(
                "bad_field", "not UTF-8: name the file's --encoding, such as cp1252"
            ) from None
        return columns.post(row + [""] * (len(header) - len(row)))

    return batches_of(file, "line", _rows(_Lines(file, header_line), delimiter, len(header)), to_post)


def _find_header(head: bytes, options: ReadOptions) -> tuple[int, str, list[str], Columns]:
    """The first line that, split at one of the delimiters, names a date and a text."""
    widest, complaint = 1, None
    for number, line in enumerate(head.splitlines()[:HEADER_WITHIN_LINES], 1):
        text = line[:MAX_HEADER_BYTES].decode(errors="replace").rstrip(" ")
        for delimiter in DELIMITERS:
            header = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            try:
                return number, delimiter, header, Columns(header, options.columns, options.dates)
            except MissingColumn as error:
                if len(header) > widest and text.replace("\t", "").isprintable() and "{" not in text:
                    widest, complaint = len(header), error
    raise complaint or BurstwatchError(
        "unknown format; save it as JSON lines or CSV (docs/files.md lists all that can be read)"
    )


class _EndlessRow(csv.Error):
    pass


class _Lines:
    """Feeds the CSV parser, and can take back the lines that a stray quote has swallowed."""

    def __init__(self, file: InputFile, header_line: int) -> None:
        self._blocks = file.line_blocks(MAX_ROW_BYTES)
        self.waiting = deque(islice(next(self._blocks), header_line, None))
        self.number = header_line
        self.row: list[bytes] = []
        self._row_bytes = 0
        self._retried_to = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        while not self.waiting:
            self.waiting.extend(next(self._blocks))
        line = self.waiting.popleft()
        self.number += 1
        self.row.append(line)
        self._row_bytes += len(line)
        if self._row_bytes > MAX_ROW_BYTES:
            raise _EndlessRow(f"a row is over {MAX_ROW_BYTES // 10**6} MB")
        return _text(line) + "\n"

    def start_row(self) -> int:
        self.row, self._row_bytes = [], 0
        return self.number + 1

    def keep_first_line_only(self) -> None:
        # A line is taken back once at most, which keeps the time linear.
        if self.number - len(self.row) + 1 >= self._retried_to:
            self._retried_to = self.number
            self.waiting.extendleft(reversed(self.row[1:]))
            self.number -= len(self.row) - 1
            del self.row[1:]


def _text(line: bytes) -> str:
    return line.decode(errors="surrogateescape").rstrip("\r\n ")


def _are_rows(lines: list[bytes], delimiter: str, width: int) -> bool:
    """Whether these lines were swallowed by a stray quote, and are not the text of one cell."""
    separator = delimiter.encode()
    return 2 * sum(line.count(separator) == width - 1 for line in lines) > len(lines)


def _rows(lines: _Lines, delimiter: str, width: int) -> Numbered[list[str] | InvalidRecord]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = lines.start_row()
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if isinstance(error, _EndlessRow) and not _are_rows(lines.row[1:], delimiter, width):
                raise BurstwatchError(f"line {number}: {error}; remove it") from None
            lines.keep_first_line_only()
            # Many writers, above all of TSV, give quotes no meaning.
            cells = _text(lines.row[0]).split(delimiter)
            if len(lines.row) == 1 and len(cells) == width:
                yield number, cells
            else:
                yield number, InvalidRecord("bad_field", f"not CSV up to line {lines.number}: {error}")
        if not lines.waiting:
            yield None

"""A file or a pipe, plain or compressed, as UTF-8 that can be looked at before it is read."""

import codecs
import re
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import cast

from xopen import xopen

from detection.errors import BurstwatchError
from streams.codec import MAX_RECORD_BYTES

STDIN = "-"
BLOCK_BYTES = 4_000_000
# A pipe that has been silent for this long has nothing more to add to the batch.
PIPE_PAUSE_SECONDS = 0.02

_OLD_MAC_LINE = re.compile(rb"[^\r\n]*+\r++(?!\n)")


class InputFile:
    def __init__(self, name: str, stored: BufferedReader, encoding: str | None) -> None:
        self.name = name
        self._stored = stored
        self._plain = cast(BufferedReader, xopen(stored, "rb", threads=0))
        self._reported = 0
        self._blocks = self._utf8(encoding)
        self.head = b""
        while b"\n" not in self.head.lstrip() and len(self.head) < BLOCK_BYTES:
            if (block := next(self._blocks, None)) is None:
                break
            self.head = (self.head + block).removeprefix(codecs.BOM_UTF8)

    def blocks(self) -> Iterator[bytes]:
        """All of the content, `head` included. It can be read once."""
        yield self.head
        yield from self._blocks

    def line_blocks(self, longest: int = MAX_RECORD_BYTES) -> Iterator[list[bytes]]:
        """Lines with their newline. One that is over `longest` may be cut, but stays over it."""
        is_old_mac = _OLD_MAC_LINE.match(self.head)
        unfinished = b""
        for block in self.blocks():
            # Three times as fast as `split`.
            lines = BytesIO(block.replace(b"\r", b"\n") if is_old_mac else block).readlines() or [b""]
            lines[0] = unfinished + lines[0]
            unfinished = b"" if lines[-1].endswith(b"\n") else lines.pop()[: longest + 1]
            yield lines
        if unfinished:
            yield [unfinished]

    def advance(self) -> int:
        """How many stored bytes have been read since the last call."""
        before, self._reported = self._reported, self._stored.tell() if self._stored.seekable() else 0
        return self._reported - before

    def _utf8(self, encoding: str | None) -> Iterator[bytes]:
        try:
            block = self._read_block()
            if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                encoding = "utf-16"
            decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
            while block:
                yield decoder.decode(block).encode() if decoder else block
                block = self._read_block()
        except UnicodeError as error:
            raise BurstwatchError(f"it is not {encoding}: name its --encoding") from error
        # Each decompressor has error classes of its own, with no common base.
        except Exception as error:
            raise BurstwatchError(f"it is damaged or cut short: {error}") from error

    def _read_block(self) -> bytes:
        if self._stored.seekable():
            return self._plain.read(BLOCK_BYTES)
        block = bytearray()
        while len(block) < BLOCK_BYTES and (part := self._plain.read1(BLOCK_BYTES)):
            block += part
            if not select.select([self._stored], [], [], PIPE_PAUSE_SECONDS)[0]:
                break
        return bytes(block)


@contextmanager
def open_input(path: str, encoding: str | None) -> Iterator[InputFile]:
    """Any BurstwatchError raised while the file is open gains its name."""
    name = "standard input" if path == STDIN else path
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb") as stored:
            yield InputFile(name, cast(BufferedReader, stored), encoding)
    except OSError as error:
        raise BurstwatchError(f"cannot read {name}: {error.strerror}") from error
    except BurstwatchError as error:
        raise BurstwatchError(f"{name}: {error}") from error

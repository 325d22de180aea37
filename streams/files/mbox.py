"""Mail archives. The standard library's `mailbox` needs a plain file on disk, so it cannot split these."""

import re
from collections.abc import Iterator

from streams.codec import MAX_RECORD_BYTES
from streams.files.batches import FileBatch, Numbered, batches_of
from streams.files.input_file import InputFile
from streams.files.threads import Threads
from streams.formats.mail import message_post

# Archives do not always escape a "From " in a body, so the time of day and the year must be there too.
_SEPARATOR = re.compile(rb"From .{1,300} \d\d:\d\d(?::\d\d)? (?:\S+ )?\d{4}(?: \S+)?\s*$")


def read_mbox(file: InputFile, threads: Threads) -> Iterator[FileBatch]:
    return batches_of(file, "line", _messages(file), lambda raw: message_post(raw, threads.reply_to))


def _messages(file: InputFile) -> Numbered[bytes]:
    message = bytearray()
    number = first_line = 0
    for lines in file.line_blocks():
        for line in lines:
            number += 1
            if _SEPARATOR.match(line):
                if message.strip():
                    yield first_line, bytes(message)
                message, first_line = bytearray(), number
            # A mail's text comes first, so the limit cuts off only attachments.
            if len(message) < MAX_RECORD_BYTES:
                message += line[1:] if line.startswith(b">From ") else line
        yield None
    yield first_line, bytes(message)

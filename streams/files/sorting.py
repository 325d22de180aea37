"""A stable sort by time in bounded memory: sorted runs go to a temporary file and are merged in blocks."""

import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from operator import attrgetter
from typing import IO

from msgspec import msgpack

from detection.errors import BurstwatchError
from detection.records import Post, Tick
from streams.files.batches import BATCH_RECORDS, FileBatch

BATCH_BYTES = 8_000_000
# A merge holds one block of every run.
SPILL_BLOCK_BYTES = 256_000
# About what a post takes in memory besides its words.
POST_OVERHEAD_BYTES = 300

_time = attrgetter("created_at")


def sort_by_time(batches: Iterator[FileBatch], memory_bytes: int) -> Iterator[FileBatch]:
    """Yields dead letters as they come, and the posts once all have been read."""
    held: list[Post] = []
    held_bytes = progress = count = 0
    runs: list[Iterator[list[Post]]] = []
    with tempfile.TemporaryFile() as spill:
        for batch in batches:
            posts = _posts(batch)
            held += posts
            held_bytes += sum(_sizes(posts))
            count += len(posts)
            # Reading counts as the first quarter of the progress bar.
            progress += batch.progress - batch.progress // 4
            yield FileBatch([], batch.dead_letters, batch.progress // 4)
            if held_bytes > memory_bytes:
                held.sort(key=_time)
                runs.append(_write_run(held, spill))
                held, held_bytes = [], 0
        held.sort(key=_time)
        yield from _batches(
            _merge([*runs, _cut(held, SPILL_BLOCK_BYTES)]) if runs else [held], count, progress
        )


def _posts(batch: FileBatch) -> list[Post]:
    """Ticks are left out, since the next post moves the clock and yields the same messages."""
    posts = [record for record in batch.records if type(record) is Post]
    if len(posts) < len(batch.records) and any(type(record) not in (Post, Tick) for record in batch.records):
        raise BurstwatchError(
            "a `forget` record or a decision cannot be sorted by time: keep the order with --as-is"
        )
    return posts


def _sizes(posts: list[Post]) -> list[int]:
    return [len(post.text) + len(post.title) + POST_OVERHEAD_BYTES for post in posts]


def _cut(posts: list[Post], block_bytes: int) -> Iterator[list[Post]]:
    for start in range(0, len(posts), BATCH_RECORDS):
        part = posts[start : start + BATCH_RECORDS]
        offsets = list(accumulate(_sizes(part), initial=0))
        first = 0
        while first < len(part):
            end = bisect_left(offsets, offsets[first] + block_bytes, first + 1)
            yield part[first:end]
            first = end


def _batches(blocks: Iterable[list[Post]], count: int, progress: int) -> Iterator[FileBatch]:
    for block in blocks:
        for posts in _cut(block, BATCH_BYTES):
            yield FileBatch(list(posts), progress=progress * len(posts) // count)


def _write_run(posts: list[Post], spill: IO[bytes]) -> Iterator[list[Post]]:
    """Writes at once, and returns an iterator that reads the blocks back."""
    try:
        places = [
            (spill.tell(), spill.write(msgpack.encode(block))) for block in _cut(posts, SPILL_BLOCK_BYTES)
        ]
        spill.flush()
    except OSError as error:
        raise BurstwatchError(
            f"cannot sort in {tempfile.gettempdir()}: {error.strerror}; set TMPDIR to a folder with room"
        ) from error

    def read_back() -> Iterator[list[Post]]:
        for offset, size in places:
            spill.seek(offset)
            yield msgpack.decode(spill.read(size), type=list[Post])

    return read_back()


def _merge(runs: list[Iterator[list[Post]]]) -> Iterator[list[Post]]:
    merged: list[Post] = []
    merged_bytes = 0
    heads = {run: block for run in runs if (block := next(run, None))}
    while heads:
        # Nothing unread can come before the end of the block that ends first. Earlier runs win ties.
        leader = min(heads, key=lambda run: heads[run][-1].created_at)
        horizon = heads[leader][-1].created_at
        find_end = bisect_right
        for run, block in heads.items():
            end = find_end(block, horizon, key=_time)
            merged += block[:end]
            del block[:end]
            if run is leader:
                find_end = bisect_left
        if block := next(leader, None):
            heads[leader] = block
        else:
            del heads[leader]
        merged_bytes += SPILL_BLOCK_BYTES
        if merged_bytes >= BATCH_BYTES or not heads:
            merged.sort(key=_time)
            yield merged
            merged, merged_bytes = [], 0

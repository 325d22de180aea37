"""A board's own log: the posts that it has taken, from which all that it derives can be made again.

The recent part lies in order of arrival, with the ticks, and brings the last stored derived state up to date.
When that state is stored anew, the recent posts move to the archive, in compressed chunks of one day each.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

import cramjam
from msgspec import Raw, msgpack

from detection.calendar import date_of
from detection.records import DAY, Post, Tick
from detection.text.packing import encode_rows

# A post is `[created_at, id, thread_id, author, url, title, text]`, and a tick `[at]`.
Row = tuple[float] | tuple[float, str, str, str, str, str, str]

# Keeps every stored value far under Redis's limit.
_CHUNK_BYTES = 8_000_000

_row = attrgetter("created_at", "id", "thread_id", "author", "url", "title", "text")


class Journal:
    def __init__(self, board: str, runs: Iterable[bytes] = ()) -> None:
        """Holds the recent part. `runs` are what `unsaved` returned earlier."""
        self.board = board
        self.length = self.size = 0
        # Each run of posts has one day in UTC. A tick has none.
        self._runs: list[tuple[int | None, bytes]] = []
        for run in runs:
            rows = msgpack.decode(run)
            self._append(int(rows[0][0] // DAY) if len(rows[0]) > 1 else None, run, len(rows))
        self.mark_saved()

    def add_posts(self, posts: Iterable[Post]) -> None:
        for day, some in groupby(posts, lambda post: post.created_at // DAY):
            rows = list(map(_row, some))
            self._append(int(day), encode_rows(rows), len(rows))

    def add_tick(self, at: float) -> None:
        self._append(None, encode_rows([(at,)]), 1)

    def records(self) -> Iterator[Post | Tick]:
        for _, run in self._runs:
            for row in msgpack.decode(run):
                yield _post(self.board, row) if len(row) > 1 else Tick(self.board, row[0])

    @property
    def unsaved_size(self) -> int:
        return self.size - self._saved_size

    def unsaved(self) -> dict[str, bytes]:
        """The runs since `mark_saved`, each under its number."""
        return {str(number): self._runs[number][1] for number in range(self._saved, len(self._runs))}

    def mark_saved(self) -> None:
        self._saved, self._saved_size = len(self._runs), self.size

    def forget(self, author: str) -> None:
        self._runs = [(day, encode_rows(_without(msgpack.decode(run), {author}))) for day, run in self._runs]

    def chunks(self, first_number: int) -> dict[str, bytes]:
        """Its posts as the archive holds them, under `<day>:<number>`."""
        by_day, sizes = defaultdict(list), defaultdict[int, int](int)
        for day, run in self._runs:
            if day is not None:
                by_day[day, sizes[day] // _CHUNK_BYTES].append(Raw(run))
                sizes[day] += len(run)
        return {
            f"{date_of(day)}:{number}": _compress(runs)
            for number, ((day, _), runs) in enumerate(by_day.items(), first_number)
        }

    def _append(self, day: int | None, run: bytes, length: int) -> None:
        self._runs.append((day, run))
        self.length, self.size = self.length + length, self.size + len(run)


def by_day(fields: Iterable[str]) -> list[list[str]]:
    """The names of chunks: the oldest day first, and each day's in the order of their making."""
    ordered = sorted(fields, key=lambda field: (field.partition(":")[0], int(field.partition(":")[2])))
    return [list(same) for _, same in groupby(ordered, lambda field: field.partition(":")[0])]


def posts_in_order(board: str, chunks: Mapping[str, bytes]) -> Iterator[list[Post]]:
    """A day at a time."""
    for fields in by_day(chunks):
        posts = [_post(board, row) for field in fields for run in _runs_of(chunks[field]) for row in run]
        yield sorted(posts, key=lambda post: post.created_at)


def scrubbed(chunk: bytes, authors: Collection[str]) -> bytes | None:
    """The chunk without these authors, or None if it has none of them."""
    runs = _runs_of(chunk)
    kept = [_without(run, authors) for run in runs]
    return None if kept == runs else _compress(kept)


def _without(rows: Sequence[Row], authors: Collection[str]) -> list[Row]:
    """The id stays, so that the post is still known if it is sent again."""
    return [
        (row[0], row[1], "", "", "", "", "") if len(row) > 1 and row[3] in authors else row for row in rows
    ]


def _compress(runs: Sequence[object]) -> bytes:
    return bytes(cramjam.zstd.compress(msgpack.encode(runs), level=1))


def _runs_of(chunk: bytes) -> list[list[Row]]:
    return msgpack.decode(bytes(cramjam.zstd.decompress(chunk)))  # type: ignore[no-any-return]


def _post(board: str, row: Row) -> Post:
    created_at, id, thread_id, author, url, title, text = row  # type: ignore[misc]
    return Post(id, board, created_at, text, title, thread_id, author, url)

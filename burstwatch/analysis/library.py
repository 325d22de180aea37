"""What `import burstwatch` offers: the `replay` command as a function."""

import gc
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar, Unpack

from msgspec import to_builtins

from burstwatch.analysis.findings import Findings
from burstwatch.analysis.result import Result
from burstwatch.analysis.run import run_replay
from burstwatch.analysis.span import Span
from burstwatch.analysis.table import Table
from burstwatch.analysis.tabulating import Tabulator
from burstwatch.analysis.tally import Tally
from burstwatch.settings import Settings, converted, load_settings, merged
from burstwatch.terminal import plain
from detection.errors import BurstwatchError
from detection.messages import DeadLetter, Event, utc
from detection.records import Post
from detection.settings import BoardSettings
from streams.files import FileBatch, ReadOptions, read_batches
from streams.files.objects import is_frame, read_frame, read_objects

if TYPE_CHECKING:
    import pandas
    import polars

FilePath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = (
    "FilePath | Iterable[FilePath] | Iterable[Post | Mapping[str, Any]]"
    " | pandas.DataFrame | polars.DataFrame | polars.LazyFrame"
)
Value = TypeVar("Value")

POST_COLUMNS = {
    "board": str,
    "post_id": str,
    "created_at": datetime,
    "thread_id": str,
    "author": str,
    "title": str,
    "text": str,
    "url": str,
}
# All detectors share one set of scratch buffers, so only one replay may run at a time.
_one_at_a_time = threading.Lock()


class ReadKeywords(TypedDict, total=False):
    """The flags of the commands that read files."""

    as_is: bool
    board: str | None
    columns: dict[str, str]
    date_format: str | None
    date_zone: str | None
    encoding: str | None


def replay(
    source: Source,
    *,
    since: date | str | None = None,
    until: date | str | None = None,
    config: FilePath | None = None,
    **settings: Any,
) -> Result:
    """Finds the topics in posts as if they had been watched live, and ranks terms and users as Chen does.

    `source` is a path or several, an iterable of `Post` objects or dicts, or a pandas or polars frame.
    The span runs from the start of the day `since` to the start of the day `until`.
    `settings` are those of burstwatch.toml, such as `timezone="Asia/Tokyo"` or `paper={"term_sum": 50}`,
    and the keywords of `read`. They override the variables and the `config` file, as flags do.

    Blocks until it is done, also inside a running event loop. Skipped records give one warning, and are
    listed in the result. Raises BurstwatchError for a setting or a source that cannot be used.
    """
    keywords = {name: settings.pop(name) for name in ReadKeywords.__annotations__ if name in settings}
    options, chosen = _read_options(keywords), _settings(config, settings)
    span = Span(chosen, since, until)
    notes: list[str] = []
    events: list[Event] = []
    skipped: list[DeadLetter] = []
    findings = Findings(span.holds)
    tally, tabulator = Tally(notes.append, skipped.append), Tabulator(chosen, span)

    def run(batches: Iterator[FileBatch]) -> Result:
        with _one_at_a_time:
            try:
                run_replay(
                    batches,
                    chosen,
                    span,
                    tally,
                    findings,
                    events.extend,
                    is_sorted=not options.as_is,
                    observers=[tabulator.took],
                )
            finally:
                # The pipeline calls `gc.freeze`, which would keep the caller's garbage for ever.
                gc.unfreeze()
            return tabulator.result(findings.ranked(), events, skipped)

    result = _in_own_thread(run, _batches(source, options))
    _warn(notes)
    return result


def read(source: Source, **options: Unpack[ReadKeywords]) -> Table:
    """The posts as `replay` sees them, in order of time. Join it to `Result.posts` on board and post_id.

    `board` puts every post on one board. `columns` names the column or key of a field, as in
    `{"text": "Comment"}`. `date_format` is "day-first", "month-first" or a strptime pattern, and `date_zone`
    the zone of times that name none. `encoding` is for files, and `as_is` keeps the order of the source.
    """
    notes: list[str] = []
    tally = Tally(notes.append, lambda _letter: None)
    posts: dict[tuple[str, str], Post] = {}
    for post in chain.from_iterable(tally.records(_batches(source, _read_options(options)))):
        if isinstance(post, Post):
            posts.setdefault((post.board, post.id), post)
    tally.close()
    _warn(notes)
    return Table(POST_COLUMNS, map(_post_row, posts.values()))


def _post_row(post: Post) -> tuple[Any, ...]:
    optional = post.thread_id, post.author, post.title, post.text, post.url
    return post.board, post.id, utc(post.created_at), *(value or None for value in optional)


def _read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    return converted(dict(keywords), ReadOptions, "")


def _settings(config: FilePath | None, given: dict[str, Any]) -> Settings:
    flags = {name: os.fspath(one) if isinstance(one, os.PathLike) else one for name, one in given.items()}
    boards = flags.pop("boards", None) or {}
    settings = load_settings(Path(config) if config else None, flags)
    for board, own in boards.items():
        values = merged(to_builtins(settings.of(board)), own)
        settings.boards[board] = converted(values, BoardSettings, f"board {board!r}: ")
    return settings


def _batches(source: Any, options: ReadOptions) -> Iterator[FileBatch]:
    if is_frame(source):
        return read_frame(source, options)
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, Mapping | bytes) or hasattr(source, "read") or not isinstance(source, Iterable):
        raise BurstwatchError(
            f"give paths, an iterable of posts or a data frame, not {type(source).__name__}"
        )
    items = iter(source)
    first = list(islice(items, 1))
    if first and isinstance(first[0], str | os.PathLike):
        return read_batches([str(Path(path).expanduser()) for path in chain(first, items)], options)
    return read_objects(chain(first, items), options)


def _in_own_thread(run: Callable[[Iterator[FileBatch]], Value], batches: Iterator[FileBatch]) -> Value:
    """The pipeline needs an event loop of its own, and a notebook's thread already has one.

    The source is still read in this thread, since a database cursor may work in no other.
    """
    wanted: SimpleQueue[bool] = SimpleQueue()
    given: SimpleQueue[FileBatch | Exception | None] = SimpleQueue()

    def fetch() -> FileBatch | None:
        wanted.put(True)
        if isinstance(batch := given.get(), Exception):
            raise batch
        return batch

    with ThreadPoolExecutor(1, "burstwatch") as pool:
        running = pool.submit(run, iter(fetch, None))
        running.add_done_callback(lambda _: wanted.put(False))
        try:
            while wanted.get():
                given.put(next(batches, None))
        finally:
            # After an error or an interrupt here, the pipeline ends with the batch that it has.
            given.put(BurstwatchError("the source has failed"))
    return running.result()


def _warn(notes: list[str]) -> None:
    if notes:
        warnings.warn("\n".join(map(plain, notes)), stacklevel=3)

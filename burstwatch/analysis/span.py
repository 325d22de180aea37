"""The days that a replay is asked about."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from functools import cache
from math import inf

from msgspec.structs import replace

from burstwatch.settings import Settings
from detection.calendar import Calendar, day_number
from detection.errors import BurstwatchError
from detection.messages import Event
from detection.records import Post, Record, Tick
from streams.files import FileBatch


class Span:
    """From the start of `since` to the start of `until`, in each board's time zone. Either may be open.

    The posts before it are history, from which the detector learns what is usual.
    """

    def __init__(self, settings: Settings, since: date | str | None, until: date | str | None) -> None:
        self.since, self.until = _day("since", since), _day("until", until)
        if self.since and self.until and self.since >= self.until:
            raise BurstwatchError("`until` must be later than `since`: the span ends as that day begins")
        self._calendar = cache(lambda board: Calendar(settings.of(board).timezone))
        self._end = cache(lambda board: self._midnight(board, self.until) if self.until else inf)
        self._latest: dict[str, float] = {}

    @property
    def is_empty(self) -> bool:
        """Whether `since` or `until` is set, and no post that was read lies in the span."""
        has_posts = any(at >= self.start(board) for board, at in self._latest.items())
        return bool(self.since or self.until) and not has_posts

    def start(self, board: str) -> float:
        return self._midnight(board, self.since) if self.since else -inf

    def cut(self, batches: Iterable[FileBatch]) -> Iterable[FileBatch]:
        """The batches without the records that come after the span."""
        return map(self._cut, batches) if self.since or self.until else batches

    def closed(self, batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
        """The batches, and then a tick that ends each board's last day, if that is known to be whole."""
        yield from batches
        if self.until:
            calendars = ((board, self._calendar(board), at) for board, at in self._latest.items())
            yield [Tick(board, calendar.start(calendar.day(at) + 1)) for board, calendar, at in calendars]

    def holds(self, event: Event) -> bool:
        """Whether the topic has had posts in the span."""
        if not self.since or self.since <= event.series.first_day:
            return True
        return any(event.series.values[(self.since - event.series.first_day).days :])

    def _midnight(self, board: str, day: date) -> float:
        return self._calendar(board).start(day_number(day))

    def _cut(self, batch: FileBatch) -> FileBatch:
        kept: list[Record] = []
        for record in batch.records:
            if isinstance(record, Post):
                if record.created_at < self._end(record.board):
                    kept.append(record)
                    self._latest[record.board] = max(record.created_at, self._latest.get(record.board, 0))
            elif not isinstance(record, Tick) or record.at < self._end(record.board):
                kept.append(record)
        return replace(batch, records=kept)


def _day(name: str, given: date | str | None) -> date | None:
    """Chen counts whole days, so a time of day is refused rather than rounded."""
    if given is None:
        return None
    try:
        moment = datetime.fromisoformat(str(given))
        if moment.time() == time():
            return moment.date()
    except ValueError:
        pass
    raise BurstwatchError(f"`{name}` must be a day such as 2025-03-14, not {str(given)!r}")

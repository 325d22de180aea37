"""Prepares boards for posts from files: marks those as history, and holds back what no board would take."""

import logging
from collections import Counter
from collections.abc import Sequence

from detection.errors import BurstwatchError
from detection.records import Post, Record
from state.boards import oldest_taken
from state.live_from import clear_live_from
from state.store import Store, StoreUnavailable

log = logging.getLogger(__name__)


class Backfill:
    def __init__(self, store: Store | None) -> None:
        """Without a store it can do neither."""
        self.too_old: Counter[str] = Counter()
        self._store = store
        self._oldest: dict[str, float] = {}

    async def admit(self, records: Sequence[Record]) -> Sequence[Record]:
        if not self._store:
            return records
        boards = {record.board for record in records}
        try:
            await clear_live_from(self._store, boards)
            for board in boards - self._oldest.keys():
                self._oldest[board] = await oldest_taken(self._store, board)
        except StoreUnavailable as error:
            log.warning("cannot mark these posts as history, so they may page: %s", error)
            self._store = None
            return records
        self.too_old.update(record.board for record in records if self._is_too_old(record))
        return [record for record in records if not self._is_too_old(record)]

    def check(self) -> None:
        if self.too_old:
            [(board, _)] = self.too_old.most_common(1)
            raise BurstwatchError(
                f"{self.too_old.total():,} posts were not sent, since they are older than the retention of a "
                f"board that is in use, such as {board!r}. See their topics with `burstwatch replay`, send "
                "them to another --board, or raise the workers' `retention_days`"
            )

    def _is_too_old(self, record: Record) -> bool:
        return type(record) is Post and record.created_at < self._oldest[record.board]

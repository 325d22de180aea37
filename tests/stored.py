"""A detector on a store, as the burst agent drives it, but with no event loop in the test."""

import asyncio
from collections import Counter

from agents.board_cache import BoardCache
from detection.detector import Detector
from detection.settings import BoardSettings
from state.boards import board_table, read_counts, write_snapshot
from state.sqlite import SqliteStore
from state.write_buffer import WriteBuffer


class Stored:
    def __init__(self, store=None, boards=(), **settings):
        self.store = store or SqliteStore()
        self.names, self.generations, self.written = set(boards), {}, 0
        self._start(settings)

    def process(self, records):
        self.names |= {record.board for record in records}
        return asyncio.run(self.cache.process(records, lambda _: None))

    def checkpoint(self):
        async def save():
            buffer = WriteBuffer(self.store)
            for snapshot in self.cache.snapshots():
                await write_snapshot(buffer, snapshot)
                if snapshot.erased and not snapshot.facts:
                    self.names.discard(snapshot.board)
            await self.store.write(buffer.changes)
            self.cache.snapshots_stored()

        asyncio.run(save())

    def restart(self, **settings):
        """With the same settings, unless others are given."""
        self.checkpoint()
        self._start(settings or self.settings)
        return self

    def table(self, board, part):
        self.checkpoint()
        return asyncio.run(self.store.read(board_table(board, part)))

    def counts(self, board):
        self.checkpoint()
        found = {}
        for kind in "terms", "users":
            for day, rows in asyncio.run(read_counts(self.store, board, kind)).items():
                for key, count in rows.tolist():
                    found.setdefault((kind, day), Counter())[key] += count
        return found

    def _start(self, settings):
        self.settings = settings
        self.detector = Detector(lambda _: BoardSettings(**settings), is_stored=True)
        self.detector.released, self.detector.generations = set(self.names), self.generations
        self.cache = BoardCache(self.detector, self.store)

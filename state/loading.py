"""Brings a board from the store into memory, whatever release or settings it was stored with."""

import asyncio
import logging
import time

from detection.board import Board
from detection.recovery.rebuilding import rebuild, restored
from detection.recovery.upgrade import upgraded
from detection.settings import BoardSettings
from state.boards import read_archive, read_board, read_parts
from state.store import Store
from state.write_buffer import WriteBuffer

log = logging.getLogger(__name__)

# A quicker rebuild is not logged.
_NOTABLE_SECONDS = 1.0


async def load_board(store: Store | WriteBuffer, name: str, settings: BoardSettings) -> Board | None:
    if stored := await read_board(store, name):
        board = restored(name, settings, stored)
    elif working := await read_parts(store, name, "working"):
        board = upgraded(name, settings, b"".join(working))
    else:
        return None
    if board.rebuild_until is not None:
        await rebuild_board(store, board)
    return board


async def rebuild_board(store: Store | WriteBuffer, board: Board) -> None:
    started = time.monotonic()
    for _ in rebuild(board, *await read_archive(store, board.ledger.board)):
        # A busy board takes many seconds, and the heartbeats to Kafka cannot wait so long.
        await asyncio.sleep(0)
    if (seconds := time.monotonic() - started) > _NOTABLE_SECONDS:
        log.info("rebuilt the board %r from its posts in %.0f seconds", board.ledger.board, seconds)

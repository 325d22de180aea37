"""Explains a term or a user from what a store holds, for `explain` and for the page."""

from detection.board import Board
from detection.errors import BurstwatchError
from detection.explanation import Explanation, explain
from detection.settings import BoardSettings
from state.boards import read_counts, read_working
from state.store import Store


async def look_up(
    store: Store, board: str, settings: BoardSettings, name: str, is_user: bool = False
) -> Explanation:
    """As of the last checkpoint. Raises BurstwatchError for an unknown board, or a name that is no term."""
    working = await read_working(store, board)
    if not working:
        raise BurstwatchError(f"{store.name} holds no board {board!r}")
    counts = await read_counts(store, board, "users" if is_user else "terms")
    return explain(Board.restored(board, settings, working).ledger, counts, name, is_user)

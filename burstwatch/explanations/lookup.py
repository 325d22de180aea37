"""Explains a term or a user from what a store holds, for `explain` and for the page."""

from detection.errors import BurstwatchError
from detection.kernel.ledger import Ledger
from detection.paper.explanation import Explanation, explain, term_keys
from detection.settings import BoardSettings
from state.boards import read_counts
from state.loading import load_board
from state.store import Store

MAX_TERMS = 5


async def look_up(
    store: Store, board: str, settings: BoardSettings, name: str, is_user: bool = False
) -> Explanation:
    """As of the last checkpoint. Raises BurstwatchError for an unknown board, or a name that is no term."""
    ledger = await _read_ledger(store, board, settings)
    counts = await read_counts(store, board, "users" if is_user else "terms")
    return explain(ledger, counts, name, is_user)


async def look_up_phrase(store: Store, board: str, settings: BoardSettings, phrase: str) -> list[Explanation]:
    """`look_up` for each of the phrase's first terms."""
    ledger = await _read_ledger(store, board, settings)
    counts = await read_counts(store, board, "terms")
    terms = list(term_keys(ledger, phrase)) or [phrase]
    return [explain(ledger, counts, term, is_user=False) for term in terms[:MAX_TERMS]]


async def _read_ledger(store: Store, board: str, settings: BoardSettings) -> Ledger:
    if not (loaded := await load_board(store, board, settings)):
        raise BurstwatchError(f"{store.name} holds no board {board!r}")
    return loaded.ledger

"""What a board hands to the store at a checkpoint."""

from datetime import date
from typing import Literal

import numpy as np
from msgspec import Struct

# `key` is `detection.text.term_key(word)` for a term, and `detection.keys.name_key(author)` for a user.
COUNT = np.dtype([("key", "<u8"), ("count", "<u4")])


class DayCounts(Struct):
    """Weighted counts of one day, as packed COUNT rows.

    They replace what is stored for the day, unless `late`: then they are appended, and readers add up
    the rows of a key.
    """

    kind: Literal["terms", "users"]
    day: date
    rows: bytes
    late: bool = False


class Snapshot(Struct):
    """A board's changes since its previous snapshot. Apply the fields in their order."""

    board: str
    # Delete all that is stored for the board.
    erased: bool
    # Take these keys out of the stored user counts of every day.
    forgotten_users: list[int]
    days: list[DayCounts]
    # Delete the counts of earlier days.
    oldest_day: date
    # All that `Detector.restore` needs, as MessagePack. Empty if the board is no more.
    working: bytes

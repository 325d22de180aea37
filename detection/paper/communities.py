"""Communities: core users who burst on the same days in the same threads. Both methods report them."""

import numpy as np

from detection.jit.tables import used
from detection.kernel.ledger import Ledger
from detection.kernel.memory import IS_USER
from detection.paper.bursty import bursty_features
from detection.paper.grouping import group


def find_communities(ledger: Ledger) -> dict[int, int]:
    """The key of each core user of the closed days, with a number for their community."""
    memory, paper = ledger.memory, ledger.settings.paper
    core = bursty_features(memory, IS_USER, paper)
    keys = memory.features.rows["key"][core.features].tolist()
    if len(keys) < 2:
        return dict.fromkeys(keys, 0)
    visits = used(memory.visits)
    # Visits are in order of time.
    visits = visits[: np.count_nonzero(visits["day"] < ledger.today)]
    threads = core.places(memory, visits["feature"], visits["thread"])
    return dict(zip(keys, group(core.devs, threads, paper.max_cost).tolist(), strict=True))

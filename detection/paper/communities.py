"""Communities: core users who burst on the same days in the same threads. Both methods report them."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from detection.compiled import compiled
from detection.ledger import Ledger
from detection.memory import IS_USER
from detection.messages import Community
from detection.paper.bursty import bursty_features
from detection.paper.grouping import Numbers, group
from detection.tables import NONE, Keyed, find, used
from detection.topics.tracked import Register, Tracked

MAX_NAMED = 20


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


def community_of(
    ledger: Ledger, register: Register, topic: Tracked, todays_authors: Counter[int], todays_posts: int
) -> Community | None:
    """The community that wrote most of the topic's posts: its members who took part, the busiest first."""
    # Most days of most boards have no active topic, and so cost nothing.
    if register.communities_day != ledger.today:
        register.communities, register.communities_day = find_communities(ledger), ledger.today
    communities = register.communities
    posts_by = {
        user: topic.authors[user] + todays_authors[user] for user in communities.keys() & topic.authors.keys()
    }
    core = sorted(filter(posts_by.get, posts_by), key=lambda user: (-posts_by[user], user))
    if not core:
        return None
    written: Counter[int] = Counter()
    for user in core:
        written[communities[user]] += posts_by[user]
    best = max(written, key=written.__getitem__)
    members = np.array([user for user in core if communities[user] == best][:MAX_NAMED], np.uint64)
    rows = rows_of(ledger.memory.features, members).tolist()
    share = min(1.0, written[best] / max(1, sum(topic.post_counts) + todays_posts))
    return Community([ledger.name(row) for row in rows if row != NONE], round(share, 3))


@compiled
def rows_of(table: Keyed, keys: NDArray[np.uint64]) -> Numbers:
    rows = np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        rows[place] = find(table, keys[place])
    return rows

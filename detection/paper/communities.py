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


def community_of(ledger: Ledger, register: Register, topic: Tracked, is_active: bool) -> Community | None:
    """The community that wrote most of the topic's posts: its members who took part, the busiest first."""
    # A silent topic keeps its community, though the span slides on. So most days of most boards cost nothing.
    if not is_active:
        return topic.community
    if register.communities_day != ledger.today:
        register.communities, register.communities_day = find_communities(ledger), ledger.today
    if not register.communities:
        return None
    communities, posts_by = register.communities, Counter(topic.posts["author"].tolist())
    core = sorted(communities.keys() & posts_by.keys(), key=lambda user: (-posts_by[user], user))
    written: Counter[int] = Counter()
    for user in core:
        written[communities[user]] += posts_by[user]
    best = max(written, key=written.__getitem__, default=None)
    members = [user for user in core if communities[user] == best][:MAX_NAMED]
    rows = rows_of(ledger.memory.features, np.array(members, np.uint64)).tolist()
    if not (
        named := {user: ledger.name(row) for user, row in zip(members, rows, strict=True) if row != NONE}
    ):
        return None
    return Community(list(named.values()), round(sum(map(posts_by.__getitem__, named)) / topic.size, 3))


@compiled
def rows_of(table: Keyed, keys: NDArray[np.uint64]) -> Numbers:
    rows = np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        rows[place] = find(table, keys[place])
    return rows

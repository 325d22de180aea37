"""The community around a topic."""

from collections import Counter

import numpy as np

from detection.jit.tables import NONE, rows_of
from detection.kernel.ledger import Ledger
from detection.messages import Community
from detection.paper.communities import find_communities
from detection.topics.tracked import TopicRegistry, Tracked

MAX_NAMED = 20


def community_of(
    ledger: Ledger, registry: TopicRegistry, topic: Tracked, is_active: bool
) -> Community | None:
    """The community that wrote most of the topic's posts: its members who took part, the busiest first."""
    # A silent topic keeps its community, though the span slides on. So most days of most boards cost nothing.
    if not is_active:
        return topic.community
    if registry.communities_day != ledger.today:
        registry.communities, registry.communities_day = find_communities(ledger), ledger.today
    if not registry.communities:
        return None
    communities, posts_by = registry.communities, Counter(topic.posts["author"].tolist())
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

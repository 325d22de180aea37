"""Which of an agent's partitions cannot go on, and why: for the log, the metrics and `/readyz`."""

import logging
from collections import defaultdict
from collections.abc import Mapping

from agents import metrics
from streams import broker

log = logging.getLogger(__name__)


class Stalls:
    def __init__(self, agent: str) -> None:
        # A sentence for each cause that has lasted.
        self.lasting: list[str] = []
        self._agent = agent
        self._since: dict[tuple[int, str], float] = {}

    def update(self, causes: Mapping[int, str], now: float) -> None:
        """`causes` has every partition that cannot go on now."""
        self._since = {stall: self._since.get(stall, now) for stall in causes.items()}
        partitions = defaultdict(list)
        for (partition, cause), since in sorted(self._since.items()):
            if now - since >= broker.STALL_SECONDS:
                partitions[cause].append(str(partition))
        earlier = self.lasting
        self.lasting = [
            f"{self._agent} is stalled on partition {', '.join(some)}: {cause}"
            for cause, some in partitions.items()
        ]
        for sentence in self.lasting:
            if sentence not in earlier:
                log.warning("%s", sentence)
        if earlier and not self.lasting:
            log.info("%s: no partition is stalled any more", self._agent)
        metrics.stalled_partitions.labels(self._agent).set(sum(map(len, partitions.values())))

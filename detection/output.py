"""What the detector makes of a batch of records."""

from dataclasses import dataclass, field
from operator import itemgetter
from typing import NamedTuple

from detection.messages import BurstyTerm, Mention, Topic
from detection.records import Decision, Record


class TopicPosts(NamedTuple):
    """Posts that have joined a topic. Under the live method, one that is listed again has moved."""

    board: str
    topic_id: str
    post_ids: list[str]


@dataclass
class Output:
    terms: list[BurstyTerm] = field(default_factory=list)
    # As of each topic's latest message.
    topic_posts: list[TopicPosts] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    # The places in the batch of records that were refused, each with "label: detail".
    rejected: list[tuple[int, str]] = field(default_factory=list)
    # The places of records that must be given again, once their boards have been rebuilt.
    postponed: list[int] = field(default_factory=list)
    # The places of requests to forget whom, or what, nobody knew.
    unknown: list[int] = field(default_factory=list)
    # Decisions on no open incident, or on one whose state does not allow them.
    ignored: list[Decision] = field(default_factory=list)
    duplicates: int = 0
    late: int = 0
    evicted: int = 0
    # The batch as far as it has been tidied, and for each board the place of the last post that was.
    records: list[Record] = field(default_factory=list, repr=False, compare=False)
    tidied_to: dict[str, int] = field(default_factory=dict, repr=False, compare=False)
    _placed: list[tuple[int, Topic]] = field(default_factory=list)

    @property
    def topics(self) -> list[Topic]:
        """In the order of the records that caused them, whatever their boards."""
        return [topic for _, topic in sorted(self._placed, key=itemgetter(0))]

    def add_topics(self, place: int, outbox: list[Topic]) -> None:
        self._placed += [(place, topic) for topic in outbox]
        outbox.clear()

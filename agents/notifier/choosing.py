"""What a destination may hear of summaries and mentions, by its routes and the mutes. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agents.notifier.settings import NotifySettings
from detection.incidents.mutes import covers
from detection.messages import Event, TopicTerm
from detection.records import Mute
from detection.summary.model import BoardSummary
from streams.sinks.notification import Brief


@dataclass
class _Word:
    """A word on a board, in the shape that mutes are matched against."""

    board: str
    terms: list[TopicTerm]
    topic_id: str = ""


@dataclass(frozen=True)
class Audience:
    destination: str
    settings: NotifySettings
    # Those that hold now, with the ones of the settings.
    mutes: Sequence[Mute]
    # Any message would wake somebody.
    is_pager: bool = False

    def wants_topic(self, topic: Brief | Event) -> bool:
        is_routed = self.settings.is_routed(topic.board, topic.type, self.destination)
        return is_routed and not any(covers(mute, topic) for mute in self.mutes)

    def wants_mention(self, board: str, term: str) -> bool:
        is_routed = self.settings.is_routed(board, "mention", self.destination)
        return is_routed and not self.is_pager and not self._is_muted(board, term)

    def wants_summary(self, board: str) -> bool:
        return self.settings.takes_summary(board, self.destination) and not self._is_muted(board, "")

    def part_of(self, summary: BoardSummary) -> BoardSummary:
        board = summary.board
        terms = {found.term for found in summary.mentions}
        terms.update(term for thread in summary.unanswered for term in thread.terms)
        wanted = {term for term in terms if self.wants_mention(board, term)}
        return replace(
            summary,
            topics=list(filter(self.wants_topic, summary.topics)),
            mentions=[found for found in summary.mentions if found.term in wanted],
            terms=[rising for rising in summary.terms if not self._is_muted(board, rising.term)],
            unanswered=[
                replace(thread, terms=[term for term in thread.terms if term in wanted])
                for thread in summary.unanswered
            ],
        )

    def _is_muted(self, board: str, term: str) -> bool:
        word = _Word(board, [TopicTerm(term, 1.0, 0.0, 0.0)])
        return any(covers(mute, word) for mute in self.mutes)

"""The section [notify] of burstwatch.toml."""

import re
from fnmatch import fnmatchcase
from typing import Annotated

from msgspec import Meta, Struct

from detection.messages import EVENT_TYPES, EventType
from streams.sinks.notification import Brief

# A muted word among a topic's weaker terms must not hide it.
MUTABLE_TERMS = 3
# A digit or a letter of the scripts from Latin to Sinhala, which have spaces. In Chinese, any part matches.
_IN_WORD = r"[0-9a-z\u00c0-\u0dff\u1e00-\u1fff]"

Name = Annotated[str, Meta(min_length=1)]
TimeOfDay = Annotated[str, Meta(pattern=r"\A([01]\d|2[0-3]):[0-5]\d\Z")]


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    to: Annotated[tuple[Name, ...], Meta(min_length=1)]
    boards: tuple[Name, ...] = ("*",)
    types: tuple[EventType, ...] = EVENT_TYPES

    def __repr__(self) -> str:
        """Without `to`, which is secret."""
        return f"Route({self.boards}, {self.types})"


class NotifySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    to: tuple[Name, ...] = ()
    routes: tuple[Route, ...] = ()
    digest_at: tuple[TimeOfDay, ...] = ("09:00",)
    page_url: Annotated[str, Meta(pattern=r"\Ahttps?://\S+\Z")] | None = None
    mute_terms: tuple[Name, ...] = ()
    mute_topics: tuple[Name, ...] = ()
    mute_boards: tuple[Name, ...] = ()

    def __repr__(self) -> str:
        """Without `to`, which is secret."""
        return "NotifySettings(...)"

    @property
    def destinations(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *(url for route in self.routes for url in route.to)]))

    def is_wanted(self, topic: Brief, destination: str) -> bool:
        is_routed = destination in self.to or any(
            destination in route.to and topic.type in route.types and is_among(topic.board, route.boards)
            for route in self.routes
        )
        return is_routed and not self._is_muted(topic)

    def takes_digests(self, destination: str) -> bool:
        """One that takes only emergencies may be a pager, which any message would set off."""
        return destination in self.to or any(
            destination in route.to and set(route.types) != {"emergency"} for route in self.routes
        )

    def _is_muted(self, topic: Brief) -> bool:
        terms = "\n".join(term.term for term in topic.terms[:MUTABLE_TERMS])
        return (
            topic.topic_id in self.mute_topics
            or is_among(topic.board, self.mute_boards)
            or any(
                re.search(rf"(?<!{_IN_WORD}){re.escape(muted)}(?!{_IN_WORD})", terms, re.IGNORECASE)
                for muted in self.mute_terms
            )
        )


def is_among(board: str, patterns: tuple[str, ...]) -> bool:
    return board in patterns or any(fnmatchcase(board.casefold(), name.casefold()) for name in patterns)

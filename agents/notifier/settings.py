"""The section [notify] of burstwatch.toml."""

from math import inf
from typing import Annotated

from msgspec import Meta, Struct

from detection.incidents.mutes import matches
from detection.messages import EVENT_TYPES, EventType
from detection.records import Mute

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

    def is_routed(self, board: str, kind: EventType, destination: str) -> bool:
        return destination in self.to or any(
            destination in route.to and kind in route.types and matches(board, *route.boards)
            for route in self.routes
        )

    def takes_digests(self, destination: str) -> bool:
        """One that takes only emergencies may be a pager, which any message would set off."""
        return destination in self.to or any(
            destination in route.to and set(route.types) != {"emergency"} for route in self.routes
        )

    @property
    def mutes(self) -> list[Mute]:
        """Those that never end."""
        return [
            *(Mute(term=term, at=inf, until=inf) for term in self.mute_terms),
            *(Mute(board=board, at=inf, until=inf) for board in self.mute_boards),
            *(Mute(topic_ids=[topic_id], at=inf, until=inf) for topic_id in self.mute_topics),
        ]

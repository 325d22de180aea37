"""The section [notify] of burstwatch.toml."""

from math import inf
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from detection.incidents.mutes import matches
from detection.messages import EVENT_TYPES, EventType
from detection.records import Mute

Name = Annotated[str, Meta(min_length=1)]
TimeOfDay = Annotated[str, Meta(pattern=r"\A([01]\d|2[0-3]):[0-5]\d\Z")]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
RouteType = Literal[EventType, "mention"]


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    to: Annotated[tuple[Name, ...], Meta(min_length=1)]
    boards: tuple[Name, ...] = ("*",)
    types: tuple[RouteType, ...] = (*EVENT_TYPES, "mention")

    def __repr__(self) -> str:
        """Without `to`, which is secret."""
        return f"Route({self.boards}, {self.types})"


class NotifySettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    to: tuple[Name, ...] = ()
    routes: tuple[Route, ...] = ()
    digest_at: tuple[TimeOfDay, ...] = ("09:00",)
    digest_on: Annotated[tuple[Weekday, ...], Meta(min_length=1)] = WEEKDAYS
    mentions: Literal["at-once", "digest"] = "at-once"
    page_url: Annotated[str, Meta(pattern=r"\Ahttps?://\S+\Z")] | None = None
    mute_terms: tuple[Name, ...] = ()
    mute_topics: tuple[Name, ...] = ()
    mute_boards: tuple[Name, ...] = ()

    def __post_init__(self) -> None:
        if self.mentions == "digest" and not self.digest_at:
            raise ValueError("`mentions` are to go in the digest, but `digest_at` is empty")

    def __repr__(self) -> str:
        """Without `to`, which is secret."""
        return "NotifySettings(...)"

    @property
    def destinations(self) -> list[str]:
        return list(dict.fromkeys([*self.to, *(url for route in self.routes for url in route.to)]))

    def is_routed(self, board: str, kind: RouteType, destination: str) -> bool:
        return destination in self.to or any(
            destination in route.to and kind in route.types and matches(board, *route.boards)
            for route in self.routes
        )

    def takes_digests(self, destination: str) -> bool:
        """One that takes only emergencies may be a pager, which any message would set off."""
        return destination in self.to or any(
            destination in route.to and self._in_digests & set(route.types) for route in self.routes
        )

    def takes_summary(self, board: str, destination: str) -> bool:
        return any(self.is_routed(board, kind, destination) for kind in self._in_digests)

    @property
    def _in_digests(self) -> set[RouteType]:
        return {"popular", "general", "mention"} if self.mentions == "digest" else {"popular", "general"}

    @property
    def mutes(self) -> list[Mute]:
        """Those that never end."""
        return [
            *(Mute(term=term, at=inf, until=inf) for term in self.mute_terms),
            *(Mute(board=board, at=inf, until=inf) for board in self.mute_boards),
            *(Mute(topic_ids=[topic_id], at=inf, until=inf) for topic_id in self.mute_topics),
        ]

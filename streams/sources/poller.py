"""What each kind of source has to do for the runner."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from detection.records import Post
from streams.codec import InvalidRecord, sendable

Item = TypeVar("Item")

RESTORED = "it gives out ids again, as after a restore from a backup; the posts that have them count as new"


class Haul(msgspec.Struct):
    """What one step brought in."""

    # Where the next step starts once the posts are safe.
    position: Any
    posts: list[Post] = []
    # The next step should follow at once.
    more: bool = False
    # Why each broken item was skipped, and why posts may have been missed.
    skipped: list[str] = []
    gaps: list[str] = []
    # What else its user should know.
    warnings: list[str] = []

    def add(self, items: Iterable[Item], to_post: Callable[[Item], Post | None]) -> None:
        for item in items:
            try:
                if post := to_post(item):
                    self.posts.append(sendable(post))
            except InvalidRecord as error:
                self.skipped.append(str(error))


class Poller(Protocol):
    kind: ClassVar[str]
    position_type: ClassVar[type[msgspec.Struct]]
    board: str
    # Whose ids these are. Empty if no other site has the same.
    site: str

    async def step(self, position: Any, now: float) -> Haul:
        """A bounded piece of work. `position` is None at first, which asks for history.

        Raises BurstwatchError; the runner then waits, and asks again from the same position.
        """

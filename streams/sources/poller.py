"""What each kind of source has to do for the runner."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Protocol, TypeVar

import msgspec

from detection.records import Post
from streams.codec import InvalidRecord, sendable

Item = TypeVar("Item")

RESTORE_WARNING = (
    "it gives out ids again, as after a restore from a backup; the posts that have them count as new"
)


class PollResult(msgspec.Struct):
    """What one step of a poller fetched."""

    # Where the next step starts once the posts are stored.
    position: Any
    posts: list[Post] = []
    # Whether more is waiting, so that the next step should follow at once.
    more: bool = False
    # Why each broken item was skipped, and why posts may have been missed.
    skipped: list[str] = []
    gaps: list[str] = []
    # Other problems to log. None of them fails the poll.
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
    # The site within which its post ids are unique. Empty if they are unique everywhere.
    site: str

    async def step(self, position: Any, now: float) -> PollResult:
        """A bounded piece of work. `position` is None at first, which asks for history.

        Raises BurstwatchError; the runner then waits, and asks again from the same position.
        """

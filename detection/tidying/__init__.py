"""Takes out of posts what their forum's software has put in. What that is, is learnt from the posts.

The structs are stored, with a board's facts and with a feed's cursor, so a new field needs a default.
They hold digests and no text.
"""

from collections.abc import MutableSequence, Sequence
from typing import Any

from msgspec import Struct, field

from detection.tidying.templates import Templates
from detection.tidying.titles import Titles


class Tidier(Struct, omit_defaults=True):
    """For the posts of one board or feed, in order. How they are cut into batches changes nothing."""

    count: int = 0
    titles: Titles = field(default_factory=Titles)
    templates: Templates = field(default_factory=Templates)

    def tidy(self, records: MutableSequence[Any], places: Sequence[int]) -> None:
        """Replaces the posts at these places by tidy copies. On most boards it only reads a sample."""
        self.templates.strip(records, places, self.count)
        self.titles.join(records, places, self.count)
        self.count += len(places)

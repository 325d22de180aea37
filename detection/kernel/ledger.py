"""Python's side of a board's memory: it makes room in the tables, and reads rows as text."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.calendar import Calendar
from detection.jit.tables import reserve
from detection.kernel.counts.daily import Weights
from detection.kernel.counts.heat import WARM_UP
from detection.kernel.memory import Memory, Scratch, empty_scratch
from detection.settings import BoardSettings


class PostText(NamedTuple):
    id: str
    thread_id: str
    author: str
    url: str
    title: str
    excerpt: str


class Ledger:
    # Compiled code holds the interpreter's lock and leaves nothing here for later, so all boards share one.
    scratch: ClassVar[Scratch] = empty_scratch(1 << 14)

    def __init__(self, board: str, settings: BoardSettings, memory: Memory) -> None:
        self.board = board
        self.settings = settings
        self.calendar = Calendar(settings.timezone)
        self.adopt(memory)

    def adopt(self, memory: Memory) -> None:
        self.memory = memory
        self.state: Any = memory.state[0]
        # A row's field takes ten times as long to read as such a view.
        self._clock, self._today = memory.state["clock"], memory.state["today"]
        self._born_at, self._swept_posts = memory.state["born_at"], memory.state["swept_posts"]
        self._fit_scratch()

    @property
    def weights(self) -> Weights:
        paper = self.settings.paper
        return Weights(
            paper.title_weight,
            paper.opening_weight,
            paper.reply_weight,
            paper.starter_weight,
            paper.replier_weight,
        )

    @property
    def clock(self) -> float:
        return self._clock.item()  # type: ignore[no-any-return]

    @property
    def today(self) -> int:
        return self._today.item()  # type: ignore[no-any-return]

    @property
    def is_warming_up(self) -> bool:
        return self.clock - self._born_at.item() < WARM_UP  # type: ignore[no-any-return]

    @property
    def size(self) -> int:
        """The bytes that its tables take."""
        return sum(array.nbytes for table in self.memory[1:] for array in table)

    @property
    def first_serial(self) -> int:
        """A post's serial is this plus its row. Sweeps change rows, but not serials."""
        return self._swept_posts.item()  # type: ignore[no-any-return]

    def make_room(self, rows: Mapping[str, int]) -> None:
        """Makes room for so many more rows in each named table."""
        grown: dict[str, Any] = {
            name: reserve(getattr(self.memory, name), room) for name, room in rows.items()
        }
        self.memory = self.memory._replace(**grown)
        self._fit_scratch()

    def _fit_scratch(self) -> None:
        rows = max(len(self.memory.features.rows), len(self.memory.posts.rows), len(self.memory.threads.rows))
        if rows > len(Ledger.scratch.sums.values):
            Ledger.scratch = empty_scratch(2 * rows)

    def spelling(self, start: int, length: int) -> str:
        return self.memory.spellings.rows[start : start + length].tobytes().decode(errors="replace")

    def name(self, feature: int) -> str:
        """A term as people wrote it, or a user's name."""
        row = self.memory.features.rows[feature]
        return self.spelling(int(row["spelling"]), int(row["spelling_length"]))

    def ids(self, posts: NDArray[np.int64]) -> list[str]:
        rows, texts = self.memory.posts.rows, self.memory.texts.rows.data
        places = zip(rows["text"][posts].tolist(), rows["lengths"][posts, 0].tolist(), strict=True)
        return [str(texts[start : start + length], errors="replace") for start, length in places]

    def text(self, post: int) -> PostText:
        row = self.memory.posts.rows[post]
        bounds = list(accumulate(row["lengths"].tolist(), initial=0))
        start = int(row["text"])
        text = self.memory.texts.rows[start : start + bounds[-1]].tobytes()
        return PostText(*[text[first:end].decode(errors="replace") for first, end in pairwise(bounds)])

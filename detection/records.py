"""What a board's log holds. Times are Unix seconds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

HOUR = 3600.0
DAY = 24 * HOUR

MAX_NOTE_LENGTH = 1000
MAX_MUTE_DAYS = 366

Action = Literal["acknowledge", "dismiss", "resolve", "reopen", "mute", "unmute"]
Name = Annotated[str, Meta(min_length=1, max_length=512)]
Words = Annotated[str, Meta(max_length=100)]
Note = Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)]
Seconds = Annotated[float, Meta(ge=0, lt=1e11)]


class Post(Struct, gc=False):
    """One post. `text` and `title` may hold HTML, Markdown, BBCode or mail quoting."""

    id: str
    board: str
    created_at: float
    text: str = ""
    title: str = ""
    thread_id: str = ""
    author: str = ""
    url: str = ""


class Tick(Struct, gc=False):
    """Moves a quiet board's clock to `at`. It releases only what the next post would have released."""

    board: str
    at: float


class Forget(Struct, gc=False):
    """Erases an author from a board or, if none is named, the whole board."""

    board: str
    author: str = ""


class Decision(Struct, tag_field="burstwatch", tag="decision", gc=False):
    """What a person has decided about a topic's incident. It does not move the board's clock.

    The actions `mute` and `unmute` only enter in the incident's life what a `Mute` does.
    """

    board: Name
    topic_id: Name
    action: Action
    at: Seconds
    by: Words = ""
    note: Note = ""
    until: Seconds | None = None


# A misspelt `term` must not mute a whole board.
class Mute(Struct, tag_field="burstwatch", tag="mute", kw_only=True, forbid_unknown_fields=True):
    """Keeps topics from being notified: those of `board`, in which `*` matches anything, or some of them.

    It replaces the last one for the same topics, so one that has already ended lifts that.
    """

    board: Name = "*"
    term: Words = ""
    topic_ids: Annotated[list[Name], Meta(max_length=1000)] = []
    at: Seconds
    until: Seconds
    by: Words = ""
    note: Note = ""

    def __post_init__(self) -> None:
        if self.until - self.at > MAX_MUTE_DAYS * DAY:
            raise ValueError(f"a mute lasts at most {MAX_MUTE_DAYS} days")


Record = Post | Tick | Forget | Decision | Mute

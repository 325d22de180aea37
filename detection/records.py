"""What a board's log holds. Times are Unix seconds."""

from msgspec import Struct

HOUR = 3600.0
DAY = 24 * HOUR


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


Record = Post | Tick | Forget

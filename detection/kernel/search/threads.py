"""What the triggers that look at whole threads have in common."""

from detection.jit.compiled import inlined, inner
from detection.jit.tables import NONE, Row, Rows
from detection.kernel.counts.log import is_recent
from detection.kernel.memory import NEW_TO_THREAD, Memory

_EVERY_REPLIER = 12
_REPLIES_HEARD = 32


@inlined
def is_live(memory: Memory, thread: Row) -> bool:
    return bool(thread.opening != NONE and is_recent(memory, thread.opening))


@inlined
def is_due(memory: Memory, post: Row) -> bool:
    """Whether the post brings a live thread to 0, 1, 2... 12, 16, 24, 32, 48... repliers."""
    thread = memory.threads.rows[post.thread]
    if not post.flags & NEW_TO_THREAD or not is_live(memory, thread):
        return False
    count = thread.repliers // 3 if thread.repliers % 3 == 0 else thread.repliers
    return bool(thread.repliers <= _EVERY_REPLIER or count & (count - 1) == 0)


@inner
def thread_alarm(posts: Rows, thread: Row) -> tuple[float, int]:
    """The sum of the alarm of its latest posts, and their number."""
    total, heard, row = 0.0, 0, thread.latest
    while row != NONE and heard < _REPLIES_HEARD:
        total, heard, row = total + posts[row].alarm, heard + 1, posts[row].previous_in_thread
    return total, heard

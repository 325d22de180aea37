"""What the triggers that look at whole threads have in common."""

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Rows
from detection.kernel.counts.log import is_recent
from detection.kernel.memory import NEW_TO_THREAD, Memory

_EVERY_REPLIER = 12
_REPLIES_READ = 32


@inner
def is_live(memory: Memory, thread: Row) -> bool:
    return bool(thread.opening != NONE and is_recent(memory, thread.opening))


@inner
def is_thread_due(memory: Memory, post: Row) -> bool:
    """Whether the post's thread is to be looked at again, which is done less often as it grows.

    That is when the post brings a live thread to 0, 1, 2... 12, 16, 24, 32, 48... repliers.
    """
    thread = memory.threads.rows[post.thread]
    if not post.flags & NEW_TO_THREAD or not is_live(memory, thread):
        return False
    count = thread.repliers // 3 if thread.repliers % 3 == 0 else thread.repliers
    return bool(thread.repliers <= _EVERY_REPLIER or count & (count - 1) == 0)


@inner
def thread_alarm(posts: Rows, thread: Row) -> tuple[float, int]:
    """The sum of the alarm of its latest posts, and their number."""
    total, counted, row = 0.0, 0, thread.latest
    while row != NONE and counted < _REPLIES_READ:
        total, counted, row = total + posts[row].alarm, counted + 1, posts[row].previous_in_thread
    return total, counted

"""Tells what a post that is behind the board's clock is: merely late, history, or proof of a wrong clock."""

from math import inf
from typing import NamedTuple

from detection.jit.compiled import inner
from detection.jit.tables import Row
from detection.kernel.memory import Memory
from detection.records import DAY, HOUR

# Posts this little behind the clock are in order.
SLACK = HOUR
# A source may trail the others by this much, and its posts are still searched, as of now.
MOST_LATE = 2 * DAY
# A trailing source stays about as far behind all the time. Late posts are history instead if their dates span
# more than this while the clock moves by less than `SLACK`.
RACING = 6 * HOUR
# A clock that rests on so few posts may be wrong.
FEW = 10
_DEPTH = 10_000
# History is worth a rebuild at this share of the board's posts: while more comes, and once it has ended.
_SHARE_MEANWHILE, _SHARE_AT_LAST = 1 / 4, 1 / 50


class DateLimits(NamedTuple):
    """When the loop hands a post back to Python for its date."""

    # A post is handed back if it is `leap` ahead of the clock, or reaches `held_at`, the date of the earliest
    # post that is being held for being far ahead.
    leap: float
    held_at: float
    # The clock may be put back as far as this.
    earliest: float
    can_rebuild: bool


UNLIMITED = DateLimits(inf, inf, inf, False)


@inner
def is_history(state: Row, at: float) -> bool:
    """History adds to its day's counts at once, and to all else at the next rebuild."""
    if state.clock - at <= SLACK:
        return False
    is_racing = _is_in_late_series(state) and max(state.late_last, at) - min(state.late_first, at) > RACING
    return bool(is_racing or state.clock - at > MOST_LATE)


@inner
def _is_in_late_series(state: Row) -> bool:
    return bool(state.clock - state.late_since <= SLACK)


@inner
def note_date(state: Row, at: float) -> None:
    if state.clock - at > SLACK:
        if not _is_in_late_series(state):
            state.late_since, state.late_first, state.late_last = state.clock, at, at
        state.late_first, state.late_last = min(state.late_first, at), max(state.late_last, at)


@inner
def proves_clock_wrong(memory: Memory, at: float, limits: DateLimits) -> bool:
    """Only ticks have moved the clock so far past the post, or history follows a few stray posts."""
    state = memory.state[0]
    if state.clock - at <= RACING or at + SLACK < limits.earliest:
        return False
    return _has_few_after(memory, at + SLACK, FEW if is_history(state, at) else 0)


@inner
def _has_few_after(memory: Memory, time: float, most: int) -> bool:
    posts, size = memory.posts.rows, memory.posts.size[0]
    for row in range(size - 1, max(size - _DEPTH, 0) - 1, -1):
        most -= posts[row].created_at > time
        if most < 0 or posts[row].at <= time:
            return bool(most >= 0)
    return bool(size <= _DEPTH and memory.state[0].swept_until <= time)


@inner
def is_rebuild_due(history_posts: int, posts: int, since_late: float) -> bool:
    """Waiting for a share of all posts keeps the total time of the rebuilds to a few times that of one."""
    return history_posts > posts * (_SHARE_AT_LAST if since_late > SLACK else _SHARE_MEANWHILE)

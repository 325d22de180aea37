"""How many other voices a newcomer usually finds in an hour: on the board, among openings, in a thread."""

from math import exp

from detection.compiled import inlined, inner
from detection.counts.heat import update_mean
from detection.counts.log import VOICE_PAUSE
from detection.memory import OPENS
from detection.records import HOUR
from detection.tables import NONE, Row, Rows

_VOICE_DEPTH = 16


@inner
def usual_in_thread(state: Row, thread: Row) -> Row:
    return state.usual_thread_company if thread.key else state.usual_threadless_company


@inlined
def keep_company(state: Row, posts: Rows, post: Row, thread: Row) -> None:
    fading = exp((state.company_at - post.at) / HOUR)
    state.company *= fading
    state.opening_company *= fading
    state.company_at, post.company = post.at, 0.0
    if post.previous_in_thread != NONE:
        before = posts[post.previous_in_thread]
        post.company = before.company * exp((before.at - post.at) / HOUR)
    is_new, is_new_here = _is_newcomer(posts, post)
    if is_new:
        update_mean(state.usual_company, state.company)
        state.company += 1
    if is_new_here and post.flags & OPENS:
        update_mean(state.usual_opening_company, state.opening_company)
        state.opening_company += 1
    elif is_new_here:
        update_mean(usual_in_thread(state, thread), post.company)
        post.company += 1


@inner
def _is_newcomer(posts: Rows, post: Row) -> tuple[bool, bool]:
    """Whether its voice has lately been silent on the board, and in its thread or among openings."""
    is_new, row = True, post.previous_of_voice
    for _ in range(_VOICE_DEPTH):
        if row == NONE or post.at - posts[row].at > VOICE_PAUSE:
            break
        if posts[row].flags & OPENS if post.flags & OPENS else posts[row].thread == post.thread:
            return False, False
        is_new, row = False, posts[row].previous_of_voice
    return is_new, True

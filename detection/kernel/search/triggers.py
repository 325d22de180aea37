"""All triggers. To add one, list it here, call it with its place in the list, and fit the judge anew."""

from detection.jit.compiled import inlined
from detection.jit.tables import NONE
from detection.kernel.memory import Memory, Scratch
from detection.kernel.search.busy_thread import BUSY_THREAD, find_busy_thread
from detection.kernel.search.confirmation import CONFIRMATION_TRIGGER, find_confirmation
from detection.kernel.search.crowd import CROWD, find_crowd
from detection.kernel.search.signatures import sign
from detection.kernel.search.story import STORY, find_story
from detection.kernel.search.term import TERM, find_term, hottest_term
from detection.kernel.search.threads import is_due
from detection.tuning import Search

TRIGGERS = (STORY, BUSY_THREAD, CONFIRMATION_TRIGGER, CROWD, TERM)


@inlined
def run_triggers(memory: Memory, scratch: Scratch, row: int, search: Search) -> None:
    """Leaves at most one candidate of each in `scratch.candidates`. `scratch.terms` are those just warmed."""
    post, term = memory.posts.rows[row], hottest_term(memory, scratch.terms, search)
    if is_due(memory, post):
        sign(memory, scratch, memory.threads.rows[post.thread])
        find_story(memory, scratch, row, 0, search)
        find_busy_thread(memory, scratch, row, 1, search)
    find_confirmation(memory, scratch, row, 2, search)
    find_crowd(memory, scratch, row, 3, search)
    if term != NONE:
        find_term(memory, scratch, term, 4, search)

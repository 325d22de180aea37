"""All triggers, in the order in which they run. docs/triggers.md shows how to add one."""

from collections.abc import Callable

from detection.jit.compiled import inner
from detection.kernel.memory import MAX_CANDIDATE_FEATURES, MAX_TRIGGERS, Memory, Scratch
from detection.kernel.search.busy_thread import BUSY_THREAD
from detection.kernel.search.confirmation import CONFIRMATION_TRIGGER
from detection.kernel.search.crowd import CROWD
from detection.kernel.search.signatures import update_signature
from detection.kernel.search.story import STORY
from detection.kernel.search.term import TERM
from detection.kernel.search.threads import is_thread_due
from detection.tuning import Search

TRIGGERS = (STORY, BUSY_THREAD, CONFIRMATION_TRIGGER, CROWD, TERM)

# Compiled code would write past its arrays.
if len(TRIGGERS) > MAX_TRIGGERS or any(
    len(trigger.features) > MAX_CANDIDATE_FEATURES for trigger in TRIGGERS
):
    raise ValueError("raise MAX_TRIGGERS or MAX_CANDIDATE_FEATURES in detection/kernel/memory.py")

Step = Callable[[Memory, Scratch, int, Search], None]


@inner
def _prepare(memory: Memory, scratch: Scratch, row: int, search: Search) -> None:
    post = memory.posts.rows[row]
    if is_thread_due(memory, post):
        update_signature(memory, scratch, memory.threads.rows[post.thread])


def _with_trigger(earlier_steps: Step, number: int) -> Step:
    """Compiled code cannot loop over functions, so they are chained into one."""
    find = TRIGGERS[number].find

    @inner
    def steps(memory: Memory, scratch: Scratch, row: int, search: Search) -> None:
        earlier_steps(memory, scratch, row, search)
        find(memory, scratch, row, number, search)

    return steps


# For the post in that row, leaves at most one candidate of each trigger in `scratch.candidates`.
run_triggers: Step = _prepare
for _number in range(len(TRIGGERS)):
    run_triggers = _with_trigger(run_triggers, _number)

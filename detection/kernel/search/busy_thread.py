"""The busy thread trigger: one new thread that draws many people."""

from collections.abc import Mapping
from math import inf, log
from typing import NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import NONE, rank
from detection.kernel.memory import MAX_MEMBERS, NEW_TO_THREAD, Memory, Scratch
from detection.kernel.search.candidates import (
    Recipe,
    Trigger,
    add_features,
    has_voice,
    log_chance,
    propose,
    stands_out,
)
from detection.kernel.search.threads import is_thread_due, thread_alarm
from detection.kernel.search.wording import count, within
from detection.text.reader import LAUNCH, PROBLEM
from detection.tuning import Search

_DEPTH = 200
# The trigger is silent until it has seen this many days, from which it learns what is busy on the board.
_LEAST_DAYS = 4


class Busy(NamedTuple):
    log_people: float
    replies_alarm: float
    # Of its opening post.
    reported_problem: float
    announced: float
    starter_habit: float


def _why(features: Mapping[str, float]) -> str:
    return f"One thread drew {count(features['log_people'])} people {within(features)}."


@inner
def find_busy_thread(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    if is_thread_due(memory, memory.posts.rows[row]):
        _propose_busy_thread(memory, scratch, row, trigger, search)


@inner
def _propose_busy_thread(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    state, posts, members = memory.state[0], memory.posts.rows, scratch.members
    thread = memory.threads.rows[posts[row].thread]
    strength = log(thread.repliers / search.least_repliers)
    if not stands_out(state, trigger, strength, search.busy_leeway) or state.peak_days < _LEAST_DAYS:
        return
    opening = posts[thread.opening]
    members.size[0] = 0
    rank(members, MAX_MEMBERS, thread.opening, inf)
    for _ in range(_DEPTH):
        if row == NONE:
            break
        if posts[row].flags & NEW_TO_THREAD and not has_voice(posts, members, posts[row].voice):
            rank(members, MAX_MEMBERS, row, row)
        row = posts[row].previous_in_thread
    alarm, counted = thread_alarm(posts, thread)
    own = Busy(
        log(thread.repliers + 1),
        log_chance(alarm / counted),
        log_chance(opening.scores[PROBLEM]),
        log_chance(opening.scores[LAUNCH]),
        np.float64(opening.habit),
    )
    add_features(propose(memory, scratch, trigger, strength, search), own)


BUSY_THREAD = Trigger(
    "busy_thread",
    find_busy_thread,
    Busy._fields,
    _why,
    topic=Recipe(
        "+above_usual -span +announced +starter_habit -reported_problem +strength +level "
        "+replies_alarm -mean_advert +mean_praise"
    ),
    emergency=None,
)

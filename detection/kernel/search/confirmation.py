"""The confirmation trigger: one person reports trouble and others confirm it, in a new or revived thread.

Counting is nearly useless with so few people, so the features are mostly what the reader made of their words.
"""

from collections.abc import Mapping
from math import exp, log, log1p
from typing import NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Rows, Table, append, rank
from detection.kernel.memory import MAX_MEMBERS, OPENS, Memory, Scratch
from detection.kernel.search.candidates import (
    SHAPE,
    TONE,
    Recipe,
    Trigger,
    add_features,
    log_chance,
    propose,
    stands_out,
)
from detection.kernel.search.reports import support_of
from detection.kernel.search.scan import SURPRISE, Scan, centre_on, scan
from detection.kernel.search.wording import count, within
from detection.records import HOUR
from detection.text.reader import ACKNOWLEDGEMENT, CONFIRMATION, DISASTER, FIX, PROBLEM, REPORT
from detection.tuning import Search

_THREAD_DEPTH, _CHAT_DEPTH = 40, 15
# A person's second post counts anew only if it supports the report this well.
_FRESH_SUPPORT = 0.2
_LEAST_SHOWN = 3


class Confirmed(NamedTuple):
    # The report's own scores, whether it opens the thread, and how much its author usually writes.
    reported: float
    reported_disaster: float
    reported_problem: float
    report_opens: float
    reporter_habit: float
    is_threadless: float
    # Of the others, by each one's most supporting post.
    others_report: float
    best_confirmation: float
    more_confirmations: float
    others_disaster: float
    others_habit: float
    # Their mean support, against that of any post on the board.
    support_lift: float
    # The most that any later post acknowledges the trouble, or calls it fixed.
    acknowledged: float
    fixed: float
    log_people: float
    pace: float
    posts_each: float
    first_answer: float
    # The people who wrote in the thread before the report, and whether it had been silent.
    earlier_people: float
    report_wakes: float


def _why(features: Mapping[str, float]) -> str:
    others = count(features["log_people"]) - 1
    return (
        f"One person reported trouble, and {others} other{'s' * (others > 1)} took it up {within(features)}."
    )


@inner
def find_confirmation(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    post = memory.posts.rows[row]
    is_threadless = not memory.threads.rows[post.thread].key
    if is_threadless and post.scores[CONFIRMATION] < search.chat_confirmation_bar:
        return
    depth, reach = (
        (_CHAT_DEPTH, search.chat_reach) if is_threadless else (_THREAD_DEPTH, search.confirmation_reach)
    )
    report = _clearest_report(memory.posts.rows, row, depth, reach, search.report_bar)
    if report != NONE:
        _propose_confirmed(memory, scratch, row, report, trigger, search)


@inner
def _clearest_report(posts: Rows, row: int, depth: int, reach: float, least: float) -> int:
    best, other = NONE, posts[row].previous_in_thread
    for _ in range(depth):
        if other == NONE or posts[row].at - posts[other].at > reach:
            break
        post = posts[other]
        # The post that opens or wakes a thread is likelier the report than one that echoes it.
        clearness = _reporting(post) * (2 if _wakes(posts, post, reach) else 1)
        if clearness >= least and post.level > 0:
            best, least = other, clearness
        other = post.previous_in_thread
    return best


@inner
def _wakes(posts: Rows, post: Row, silence: float) -> bool:
    return bool(post.previous_in_thread == NONE or post.at - posts[post.previous_in_thread].at > silence)


@inner
def _reporting(post: Row) -> float:
    return post.alarm * (1 - post.scores[CONFIRMATION])  # type: ignore[no-any-return]


@inner
def _others(posts: Rows, row: int, report: int, others: Table) -> tuple[int, float, float, float]:
    """Lists each other voice's most supporting post since the report.

    Returns the number of posts, the time of the first answer, and the most acknowledgement and fix.
    """
    others.size[0], answers, first_at, acknowledged, fixed = 0, 0, 0.0, 0.0, 0.0
    while row != report:
        post = posts[row]
        answers, acknowledged = answers + 1, max(acknowledged, post.scores[ACKNOWLEDGEMENT])
        fixed = max(fixed, post.scores[FIX])
        if post.voice != posts[report].voice:
            place, first_at = 0, post.at
            while place < others.size[0] and posts[others.rows[place].row].voice != post.voice:
                place += 1
            if place == others.size[0]:
                append(others)
                others.rows[place].row, others.rows[place].score = row, support_of(post)
            elif support_of(post) >= others.rows[place].score or others.rows[place].score < _FRESH_SUPPORT:
                others.rows[place].row, others.rows[place].score = row, support_of(post)
        row = post.previous_in_thread
    return answers, first_at, acknowledged, fixed


@inner
def _propose_confirmed(
    memory: Memory, scratch: Scratch, row: int, report: int, trigger: int, search: Search
) -> None:
    posts, others, first = memory.posts.rows, scratch.ranked, memory.posts.rows[report]
    answers, first_at, acknowledged, fixed = _others(posts, row, report, others)
    if not others.size[0] or others.rows[0].row != row:
        return
    scratch.members.size[0] = 0
    rank(scratch.members, MAX_MEMBERS, report, 9.0)
    reports = confirmations = best = disaster = habit = support = excess = 0.0
    usual = memory.state[0].usual_support
    pace = exp((first.at - posts[row].at) / (2 * HOUR))
    for other in others.rows[: others.size[0]]:
        post = posts[other.row]
        reports, confirmations = reports + post.scores[REPORT], confirmations + post.scores[CONFIRMATION]
        best, disaster = max(best, post.scores[CONFIRMATION]), disaster + post.scores[DISASTER]
        habit, support = habit + post.habit, support + other.score
        pace += exp((post.at - posts[row].at) / (2 * HOUR))
        excess += max(0.0, other.score - search.idle_support * usual)
        rank(scratch.members, MAX_MEMBERS, other.row, other.score)
    members = scratch.members
    while members.size[0] > _LEAST_SHOWN and members.rows[members.size[0] - 1].score < usual:
        members.size[0] -= 1
    agreement, people = _reporting(first) * (excess + acknowledged), others.size[0] + 1
    strength = log(agreement / search.confirmation_bar)
    if not stands_out(memory.state[0], trigger, strength, search.confirmation_leeway):
        return
    thread = memory.threads.rows[first.thread]
    own = Confirmed(
        log_chance(first.scores[REPORT]),
        log_chance(first.scores[DISASTER]),
        log_chance(first.scores[PROBLEM]),
        1.0 * (first.flags & OPENS > 0),
        np.float64(first.habit),
        1.0 * (not thread.key),
        log_chance(reports),
        log_chance(best),
        log_chance(confirmations - best),
        log_chance(disaster / (people - 1)),
        habit / (people - 1),
        log_chance(support / (people - 1)) - log_chance(usual),
        log_chance(acknowledged),
        log_chance(fixed),
        log(people),
        log(pace),
        log((answers + 1) / people),
        log1p((first_at - first.at) / 60),
        log1p(max(0, thread.repliers - people) * (thread.key > 0)),
        1.0 * _wakes(posts, first, search.confirmation_reach),
    )
    candidate = propose(memory, scratch, trigger, strength, search)
    add_features(candidate, own)
    centre_on(memory, scratch, report)
    add_features(candidate, scan(memory, scratch, search)[0])


_OWN = """
+reported +reported_disaster reported_problem +report_opens +report_wakes reporter_habit is_threadless
+others_report +best_confirmation +more_confirmations +others_disaster others_habit +support_lift
+acknowledged fixed +log_people +pace posts_each first_answer -earlier_people
"""
_RECIPE = Recipe(trees=f"{TONE} {SHAPE} {SURPRISE} {_OWN}", is_of_trouble=True)
CONFIRMATION_TRIGGER = Trigger(
    "confirmation",
    find_confirmation,
    (*Confirmed._fields, *Scan._fields),
    _why,
    topic=_RECIPE,
    emergency=_RECIPE,
)

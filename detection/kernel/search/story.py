"""The story trigger: a few recent threads, by different starters, alike and sharing a bursting term."""

from collections.abc import Mapping
from math import inf, log, log1p
from typing import NamedTuple

from detection.jit.compiled import inner
from detection.jit.prefetching import prefetch
from detection.jit.tables import NONE, Row, Sums, Table, add, clear, rank
from detection.kernel.counts.heat import burst_strength
from detection.kernel.counts.log import first_recent
from detection.kernel.memory import ASKS, MAX_MEMBERS, Memory, Scratch
from detection.kernel.search.candidates import (
    ALARMED,
    Recipe,
    Trigger,
    add_features,
    has_voice,
    log_chance,
    propose,
    stands_out,
)
from detection.kernel.search.signatures import add_signature, signature_dot, signature_holds
from detection.kernel.search.threads import is_thread_due, thread_alarm
from detection.kernel.search.wording import count, within
from detection.tuning import Search

# A thread's strongest terms, of which a story must share one.
_SEEDS = 5
# These bound the search on a busy board.
_NEIGHBOURS, _SEED_DEPTH, _THREADS_TRIED = 40, 300, 96
# Past this, a term's burst says no more about which threads belong together.
_STRENGTH_CAP = 15.0


class Story(NamedTuple):
    # Of the other threads' signatures to this one's: the sum, the best and the next.
    log_likeness: float
    nearest: float
    next_nearest: float
    seed_strength: float
    questions: float
    fewest_repliers: float
    all_repliers: float
    replies_alarm: float


def _why(features: Mapping[str, float]) -> str:
    return f"{count(features['log_size'])} people opened threads on one unusual subject {within(features)}."


@inner
def find_story(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    if is_thread_due(memory, memory.posts.rows[row]):
        _propose_story(memory, scratch, row, trigger, search)


@inner
def _propose_story(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    state, own_row, group = memory.state[0], memory.posts.rows[row].thread, scratch.members
    thread = memory.threads.rows[own_row]
    _find_neighbours(memory, scratch, own_row, search.link)
    best, best_seed = search.story_bar, NONE
    for seed in memory.signatures.rows[_seeds(thread)]:
        likeness = _gather(memory, scratch.ranked, group, thread, seed.feature)
        score = likeness * (1 + min(burst_strength(state, memory.features.rows[seed.feature]), _STRENGTH_CAP))
        if score > best:
            best, best_seed = score, seed.feature
    strength = log(best / search.story_bar)
    if best_seed == NONE or not stands_out(state, trigger, strength, inf):
        return
    likeness, size = _gather(memory, scratch.ranked, group, thread, best_seed), group.size[0]
    questions = repliers = alarm = counted = 0.0
    fewest = inf
    for member in group.rows[:size]:
        opening = memory.posts.rows[member.row]
        its_thread = memory.threads.rows[opening.thread]
        its_alarm, its_counted = thread_alarm(memory.posts.rows, its_thread)
        questions, alarm, counted = (
            questions + (opening.flags & ASKS > 0),
            alarm + its_alarm,
            counted + its_counted,
        )
        fewest, repliers = min(fewest, its_thread.repliers), repliers + its_thread.repliers
    own = Story(
        log(likeness),
        group.rows[1].score,
        group.rows[2].score if size > 2 else 0.0,
        log(best / likeness),
        questions / size,
        log1p(fewest),
        log1p(repliers),
        log_chance(alarm / counted),
    )
    add_features(propose(memory, scratch, trigger, strength, search), own)


@inner
def _seeds(thread: Row) -> slice:
    return slice(thread.signature, thread.signature + min(_SEEDS, thread.signature_length))


@inner
def _find_neighbours(memory: Memory, scratch: Scratch, own_row: int, link: float) -> None:
    """Ranks the live threads that use one of this thread's seeds and resemble it."""
    threads, tried = memory.threads.rows, scratch.third_sums
    clear(tried)
    add(tried, own_row, 1.0)
    first = first_recent(memory)
    for seed in memory.signatures.rows[_seeds(threads[own_row])]:
        _add_threads(memory, memory.features.rows[seed.feature].latest, first, tried)
    clear(scratch.sums)
    add_signature(scratch.sums, memory.signatures, threads[own_row], 1.0)
    scratch.ranked.size[0] = 0
    for row in tried.members[1 : tried.size[0]]:
        similarity = signature_dot(scratch.sums, memory.signatures, threads[row])
        if similarity >= link:
            rank(scratch.ranked, _NEIGHBOURS, row, similarity)


@inner
def _add_threads(memory: Memory, token: int, first: int, tried: Sums) -> None:
    """Adds the threads of this token and its term's earlier ones, if they opened at row `first` or later."""
    posts, tokens, threads = memory.posts.rows, memory.tokens.rows, memory.threads.rows
    for _ in range(_SEED_DEPTH):
        if token == NONE or tried.size[0] > _THREADS_TRIED or tokens[token].post < first:
            break
        post, token = tokens[token].post, tokens[token].previous
        prefetch(tokens, token)
        row = posts[post].thread
        if not tried.values[row] and threads[row].opening >= first:
            add(tried, row, 1.0)
            prefetch(memory.signatures.rows, threads[row].signature)


@inner
def _gather(memory: Memory, neighbours: Table, group: Table, own: Row, seed: int) -> float:
    """Fills `group` with the openings of the thread and its neighbours with the seed, one a starter.

    Returns the sum of their likeness to it.
    """
    posts, total = memory.posts.rows, 0.0
    group.size[0] = 0
    rank(group, MAX_MEMBERS, own.opening, inf)
    for neighbour in neighbours.rows[: neighbours.size[0]]:
        thread = memory.threads.rows[neighbour.row]
        is_fit = group.size[0] < MAX_MEMBERS and signature_holds(memory.signatures, thread, seed)
        if is_fit and not has_voice(posts, group, posts[thread.opening].voice):
            rank(group, MAX_MEMBERS, thread.opening, neighbour.score)
            total += neighbour.score
    return total


_GRAVE = """
+strength +terms_strength +next_nearest +log_size -span +cohesion -repeated +rarity +title_disaster
+title_report
"""
STORY = Trigger(
    "story",
    find_story,
    Story._fields,
    _why,
    topic=Recipe(
        "+strength +next_nearest -questions -span +terms_strength -batched -repeated habit +most_launch "
        "+mean_report +all_repliers"
    ),
    emergency=Recipe(
        linear=f"{_GRAVE} +level",
        trees=f"{_GRAVE} reply_share +all_repliers",
        least=ALARMED,
    ),
)

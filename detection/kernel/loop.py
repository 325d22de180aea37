"""The one sequential loop over a board's posts. It runs until it needs Python, and says why."""

from typing import NamedTuple

from detection.jit.compiled import compiled, inner
from detection.jit.references import by_reference
from detection.jit.tables import NONE, Rows, Table, find, has_room, intern
from detection.kernel.counts.bursts import MAX_SEGMENTS, count_excess, pass_time, review_daily
from detection.kernel.counts.daily import (
    Weights,
    count_author,
    count_terms,
    enter_thread,
    field_key,
    turn_day,
)
from detection.kernel.counts.heat import is_warming_up, set_clock
from detection.kernel.counts.log import EXCERPT_BYTES, log_post, warm_terms
from detection.kernel.counts.order import (
    DateLimits,
    is_history,
    is_rebuild_due,
    note_date,
    proves_clock_wrong,
)
from detection.kernel.counts.segments import trajectories
from detection.kernel.counts.sweep import is_overfull
from detection.kernel.joining import OpenTopics, join_topic
from detection.kernel.judge import Judge, sift
from detection.kernel.memory import IS_TERM, Memory, Scratch
from detection.kernel.search.candidates import review_peaks
from detection.kernel.search.heads import weigh_head
from detection.kernel.search.likeness import note_meaning
from detection.kernel.search.reports import age_sample, note_scores, sample
from detection.kernel.search.signatures import SIGNATURE_TERMS
from detection.kernel.search.triggers import run_triggers
from detection.records import HOUR
from detection.text.splitter import ID, TITLE, SplitPosts
from detection.tuning import Joining, Search

# Why the loop has returned. All but the last two leave the post for another try.
(
    DONE,
    TIMER_DUE,  # The day ends, or an incident needs a review, before this post.
    NEEDS_ROOM,  # A table must grow.
    OVERFULL,  # A table is at its limit, and must be swept.
    AHEAD,  # The post's date is too far ahead of the clock to be believed at once.
    CLOCK_WRONG,  # The post shows that the clock has run ahead.
    REBUILD_DUE,  # Enough history has come late to be worth a rebuild.
    TOO_OLD,  # The post was older than the retention, and is dropped.
    NEWS,  # The post gave a candidate, or made a topic's next message due.
) = range(9)


@by_reference
class LoopSettings(NamedTuple):
    """A board's settings, as compiled code reads them."""

    is_live: bool
    retention: float
    span: int
    term_sum: float
    term_dev: float
    weights: Weights
    search: Search
    joining: Joining


@compiled
def run(
    memory: Memory,
    scratch: Scratch,
    batch: SplitPosts,
    first: int,
    end: int,
    settings: LoopSettings,
    limits: DateLimits,
    judge: Judge,
    open_topics: OpenTopics,
    review_at: float,
) -> tuple[int, int]:
    """Takes the batch's posts from `first` up to `end`. Returns the next one to take, and why it stopped."""
    state = memory.state[0]
    for number in range(first, end):
        created_at = batch.posts[number].created_at
        if find(memory.post_ids, field_key(batch, number, ID)) != NONE:
            scratch.skipped[0] += 1
            continue
        if created_at >= min(limits.held_at, state.clock + limits.leap):
            return number, AHEAD
        if proves_clock_wrong(memory, created_at, limits):
            return number, CLOCK_WRONG
        is_due = is_rebuild_due(state.history_posts, memory.post_ids.size[0], created_at - state.late_since)
        if is_due and limits.can_rebuild and not is_history(state, created_at):
            return number, REBUILD_DUE
        if created_at >= state.due:
            return number, TIMER_DUE
        if created_at < state.clock - settings.retention:
            return number + 1, TOO_OLD
        if is_overfull(memory, 1.0):
            return number, OVERFULL
        # This comes after the check for a sweep: a review moves the clock, and what a sweep drops must not
        # depend on whether there was one.
        if created_at >= review_at:
            return number, TIMER_DUE
        has_topics = len(open_topics.topics) > 0
        if not _has_room(memory, scratch, batch, number) or (
            has_topics and not has_room(open_topics.threads, 1)
        ):
            return number, NEEDS_ROOM
        row = memory.posts.size[0]
        _take(memory, scratch, batch, number, settings)
        if has_topics and row < memory.posts.size[0]:
            join_topic(memory, scratch, open_topics, row, settings.joining)
        if scratch.candidates.size[0]:
            sift(judge, scratch.candidates)
        if scratch.candidates.size[0] or open_topics.due[0]:
            return number + 1, NEWS
    return end, DONE


@inner
def _take(memory: Memory, scratch: Scratch, batch: SplitPosts, number: int, settings: LoopSettings) -> None:
    state, created_at = memory.state[0], batch.posts[number].created_at
    post_id = intern(memory.post_ids, field_key(batch, number, ID))[0]
    memory.post_ids.rows[post_id].day = state.posted_on = state.today
    batch.posts[number].is_taken = 1
    pass_time(memory, scratch.notices, created_at)

    thread, opens = enter_thread(memory, batch, number)
    count_terms(memory, batch, number, opens, settings.weights, scratch.post_features, scratch.late)
    author = count_author(memory, batch, number, opens, settings.weights, scratch.late)
    note_date(state, created_at)
    if is_history(state, created_at):
        scratch.skipped[1] += 1
        state.history_posts += 1
        return

    row = log_post(memory, scratch, batch, number, thread, author, opens, scratch.post_features)
    warm_terms(memory, scratch, memory.posts.rows[row])
    weigh_head(memory, scratch, memory.posts.rows[row])
    note_scores(memory, batch, number, row, settings.search)
    note_meaning(memory, scratch, batch, number, row, settings.search)
    if settings.is_live:
        sample(memory, row)
        if not is_warming_up(state):
            count_excess(memory, scratch.notices, scratch.warmed)
        run_triggers(memory, scratch, row, settings.search)


class RowsNeeded(NamedTuple):
    """The most rows that one post can add to each table of the same name."""

    features: int
    threads: int
    post_ids: int
    spellings: int
    visits: int
    segments: int
    posts: int
    tokens: int
    texts: int
    signatures: int
    meanings: int
    past: int


@compiled
def room_needed(batch: SplitPosts, number: int) -> RowsNeeded:
    post = batch.posts[number]
    terms = post.end_term - post.first_term
    names = batch.bounds[number, TITLE] - batch.bounds[number, ID]
    features = terms + 1
    # Overlapping pairs of Chinese characters spell some bytes twice.
    spellings = 2 * (post.body_end - post.title_start) + names
    return RowsNeeded(
        features, 1, 1, spellings, 1, terms, 1, terms, names + 2 * EXCERPT_BYTES, SIGNATURE_TERMS, 1, 1
    )


@inner
def _has_room(memory: Memory, scratch: Scratch, batch: SplitPosts, number: int) -> bool:
    room = room_needed(batch, number)
    return (
        has_room(memory.features, room.features)
        and has_room(memory.threads, room.threads)
        and has_room(memory.post_ids, room.post_ids)
        and has_room(memory.spellings, room.spellings)
        and has_room(memory.visits, room.visits)
        and has_room(memory.segments, room.segments)
        and has_room(memory.posts, room.posts)
        and has_room(memory.tokens, room.tokens)
        and has_room(memory.texts, room.texts)
        and has_room(memory.signatures, room.signatures)
        and has_room(memory.meanings, room.meanings)
        and has_room(memory.past, room.past)
        and has_room(scratch.notices, 2 * MAX_SEGMENTS + room.segments)
        and has_room(scratch.late, room.features)
    )


@compiled
def begin(states: Rows, now: float, today: int, midnight: float, next_midnight: float) -> None:
    state = states[0]
    state.born_at, state.next_hour = now, (now // HOUR + 1) * HOUR
    state.today = state.posted_on = state.swept_on = today
    state.midnight, state.due = midnight, next_midnight
    set_clock(state, now)


@compiled
def idle(memory: Memory, notices: Table, until: float) -> None:
    """Lets time pass with no post."""
    pass_time(memory, notices, until)


@compiled
def close_day(memory: Memory, scratch: Scratch, settings: LoopSettings) -> None:
    """Moves the clock to the end of the day, and closes it."""
    pass_time(memory, scratch.notices, memory.state[0].due)
    turn_day(memory, settings.span)
    if settings.is_live:
        review_peaks(memory.state[0], scratch.ranked)
    age_sample(memory, min(settings.search.past, settings.retention))
    terms = trajectories(memory, IS_TERM, settings.span, settings.term_sum)
    review_daily(memory, scratch.notices, terms, settings.term_sum, settings.term_dev)

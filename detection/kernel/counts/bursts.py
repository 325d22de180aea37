"""Opens, updates and closes the bursty segments of terms, and leaves a notice of each step.

A `daily` segment is Chen's, judged as each day closes. An `excess` segment is a run of hours in which the
term stands above its expectation. Unlike the daily kind, it finds a burst of a term that never touches zero.
"""

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Sums, Table, append
from detection.kernel.counts.heat import burst_strength, last_day, set_clock, usual_share
from detection.kernel.counts.segments import Trajectories
from detection.kernel.memory import CLOSED, IN_DAILY_BURST, IN_EXCESS, OPENED, UPDATED, Memory
from detection.records import DAY, HOUR

MAX_SEGMENTS = 2000
# Poisson noise does not reach this burst strength. The lower bar for closing keeps a segment from flapping.
EXCESS_OPENS = 15.0
EXCESS_CLOSES = 5.0
# The fewest uses that can reach EXCESS_OPENS.
_LEAST_USES = 5.0
# A segment is reported again when its sum has grown by this factor.
_GROWTH = 2.0


@inner
def _notify(memory: Memory, notices: Table, segment: Row, change: int) -> None:
    state, feature = memory.state[0], memory.features.rows[segment.feature]
    notice = notices.rows[append(notices)]
    notice.change, notice.is_daily, notice.at, notice.started_at = (
        change,
        segment.is_daily,
        state.clock,
        segment.started_at,
    )
    notice.spelling, notice.spelling_length = feature.spelling, feature.spelling_length
    notice.observed, notice.expected = last_day(state, feature)
    notice.sum = segment.reported_sum = segment.sum
    notice.dev = segment.dev if segment.is_daily else max(0.0, 1 - segment.usual_sum / segment.sum)


@inner
def _open(memory: Memory, feature: int, is_daily: bool) -> Row:
    segment = memory.segments.rows[append(memory.segments)]
    segment.feature, segment.is_daily = feature, is_daily
    _link(memory, memory.segments.size[0] - 1)
    memory.features.rows[feature].flags |= IN_DAILY_BURST if is_daily else IN_EXCESS
    return segment


@inner
def _close(memory: Memory, notices: Table, row: int) -> None:
    segments = memory.segments
    _notify(memory, notices, segments.rows[row], CLOSED)
    memory.features.rows[segments.rows[row].feature].flags ^= (
        IN_DAILY_BURST if segments.rows[row].is_daily else IN_EXCESS
    )
    segments.size[0] -= 1
    segments.rows[row] = segments.rows[segments.size[0]]
    _link(memory, row)


@inner
def _link(memory: Memory, row: int) -> None:
    if not memory.segments.rows[row].is_daily:
        memory.features.rows[memory.segments.rows[row].feature].segment = row


@inner
def _daily(segments: Table, feature: int) -> Row:
    row = 0
    while segments.rows[row].feature != feature or not segments.rows[row].is_daily:
        row += 1
    return segments.rows[row]


@inner
def _usual_rate(state: Row, feature: Row) -> float:
    """Expected uses a second."""
    return state.volume.day / state.use.day / DAY * usual_share(state, feature)  # type: ignore[no-any-return]


@inner
def count_excess(memory: Memory, notices: Table, warmed: Sums) -> None:
    """Counts a post's newly warmed terms into their excess segments, and opens those that now burst."""
    state = memory.state[0]
    for row in warmed.members[: warmed.size[0]]:
        feature = memory.features.rows[row]
        if feature.flags & IN_EXCESS:
            memory.segments.rows[feature.segment].sum += 1
        elif (
            _may_burst(state, feature)
            and memory.segments.size[0] < MAX_SEGMENTS
            and burst_strength(state, feature) >= EXCESS_OPENS
        ):
            segment = _open(memory, row, False)
            rate = _usual_rate(state, feature)
            segment.started_at, segment.sum = _start_of_run(memory, feature, rate)
            segment.usual_sum, segment.usual_at = rate * (state.clock - segment.started_at), state.clock
            _notify(memory, notices, segment, OPENED)


@inner
def _may_burst(state: Row, feature: Row) -> bool:
    return bool(feature.day >= _LEAST_USES * state.use.day)


@inner
def _start_of_run(memory: Memory, feature: Row, rate: float) -> tuple[float, float]:
    """The use since which the term is furthest ahead of twice its usual rate, and the uses since."""
    now, tokens = memory.state[0].clock, memory.tokens.rows
    best, start, uses_since = 0.0, now, 1
    token, uses = feature.latest, 0
    # One use in six hours is no run, however rare the term.
    pace = max(2 * rate, 1 / (6 * HOUR))
    while token != NONE and uses < 1000:
        at = memory.posts.rows[tokens[token].post].at
        token, uses = tokens[token].previous, uses + 1
        if uses - pace * (now - at) > best:
            best, start, uses_since = uses - pace * (now - at), at, uses
    return start, float(uses_since)


@inner
def pass_time(memory: Memory, notices: Table, until: float) -> None:
    """Moves the clock, and reviews the excess segments on each full hour on the way."""
    state = memory.state[0]
    while state.next_hour <= until and memory.segments.size[0]:
        set_clock(state, state.next_hour)
        state.next_hour += HOUR
        for row in range(memory.segments.size[0] - 1, -1, -1):
            segment = memory.segments.rows[row]
            if segment.is_daily:
                continue
            feature = memory.features.rows[segment.feature]
            segment.usual_sum += _usual_rate(state, feature) * (state.clock - segment.usual_at)
            segment.usual_at = state.clock
            if burst_strength(state, feature) < EXCESS_CLOSES:
                _close(memory, notices, row)
            elif segment.sum >= _GROWTH * segment.reported_sum:
                _notify(memory, notices, segment, UPDATED)
    if until > state.clock:
        state.next_hour = (until // HOUR + 1) * HOUR
        set_clock(state, until)


@inner
def review_daily(
    memory: Memory, notices: Table, terms: Trajectories, least_sum: float, least_dev: float
) -> None:
    """Judges each term's segment that reaches the day just closed. A zero ends it, as does falling short."""
    state, segments = memory.state[0], memory.segments
    for segment in segments.rows[: segments.size[0]]:
        # In a daily segment `usual_at` only marks that it still bursts today. It is cleared here, set again
        # below, and a segment that is left without it closes.
        segment.usual_at *= not segment.is_daily
    last = terms.counts.shape[1] - 1
    for row, feature in enumerate(terms.features):
        if terms.sums[row, last] <= least_sum or terms.devs[row, last] <= least_dev:
            continue
        is_new = not memory.features.rows[feature].flags & IN_DAILY_BURST
        if is_new and segments.size[0] >= MAX_SEGMENTS:
            continue
        segment = _open(memory, feature, True) if is_new else _daily(segments, feature)
        segment.sum, segment.dev, segment.usual_at = terms.sums[row, last], terms.devs[row, last], state.clock
        if is_new:
            days = 1
            while days <= last and terms.counts[row, last - days]:
                days += 1
            segment.started_at = state.clock - days * DAY
            _notify(memory, notices, segment, OPENED)
        elif segment.sum >= _GROWTH * segment.reported_sum:
            _notify(memory, notices, segment, UPDATED)
    for row in range(segments.size[0] - 1, -1, -1):
        if segments.rows[row].is_daily and not segments.rows[row].usual_at:
            _close(memory, notices, row)

"""A scan statistic: around a meaning, the group of recent reports that the board's own past explains least.

Reports are ranked by a key, of likeness and alarm. If k recent voices have a key that a share p of past
posts reached, then k were seen where p times the usual number of posts were expected. The scan tries every
bar for the key in several windows, so it needs none of its own, and a chronic complaint explains itself.
"""

from math import log, log1p
from typing import NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import Row, Rows, add, append, clear, rank
from detection.kernel.counts.heat import surprise
from detection.kernel.memory import BINS, MAX_MEMBERS, MAX_NEIGHBOURS, RANKINGS, WINDOWS, Memory, Scratch
from detection.kernel.search.likeness import add_vector, likeness, quantise
from detection.records import DAY, HOUR
from detection.tuning import Search

# Each further window is four times as long as the one before.
_SHORTEST_WINDOW = HOUR / 4
# The parts of likeness and of alarm in the key: mostly likeness, both, and alarm alone.
_OF_LIKENESS, _OF_ALARM = (1.0, 0.6, 0.0), (0.03, 0.1, 0.18)
_POSTS_SEARCHED = 4 * MAX_NEIGHBOURS
# A group needs two voices, or more if they are replies, which each count as less than one.
_LEAST_VOICES = 1.7
# Two more rows of `scratch.scan_counts`: for the reports that are over a day old, and over three days old.
_PAST, _FAR_PAST = WINDOWS, WINDOWS + 1
# The weight of the board's usual busy and quiet hours in what is expected, and the number of past reports at
# which they get half of that weight.
_HOURS_TRUST, _HOURS_DOUBT = 0.7, 20


class Scan(NamedTuple):
    """The first five are surprises as log(1 + G). The rest describe the most surprising group."""

    by_likeness: float
    by_both: float
    by_alarm: float
    for_the_time: float
    for_the_traffic: float
    log_voices: float
    log_hours: float
    log_lift: float
    log_traffic: float
    # The share of its voices among those of the next longer window. Trouble starts at once.
    onset: float


SURPRISE = """
+by_likeness +by_both +by_alarm +for_the_time +for_the_traffic +log_voices log_hours +log_lift log_traffic
onset
"""


class PostCounts(NamedTuple):
    """Numbers of posts: in the whole past, in such a window usually, and in this window now.

    `unseen` is how many alike posts of the past the sample may have missed.
    """

    past: float
    usual: float
    actual: float
    unseen: float


class Best(NamedTuple):
    surprise: float
    ranking: int
    window: int
    bar: int
    voices: float
    expected: float
    traffic: float


@inner
def centre_on(memory: Memory, scratch: Scratch, row: int) -> None:
    for place in range(len(scratch.centre)):
        scratch.centre[place] = memory.meanings.rows[row].vector[place]


@inner
def scan(memory: Memory, scratch: Scratch, search: Search) -> tuple[Scan, Best]:
    """Around `scratch.centre`. Leaves the recent reports in `scratch.neighbours`, for `choose_members`."""
    state, counts, centre = memory.state[0], scratch.scan_counts, scratch.centre
    counts[:] = 0
    best = by_likeness = by_both = by_alarm = Best(0.0, 0, 0, 0, 1.0, 1.0, 1.0)
    for_the_time = for_the_traffic = 0.0
    age = state.clock - memory.past.rows[0].at if memory.past.size[0] else 0.0
    # The past ends before the window, or on a new board halfway.
    near, far = min(DAY, age / 2), min(3 * DAY, age / 2)
    if age and _past_posts(memory, far) >= search.least_past_posts and _count_recent(memory, scratch, centre):
        _count_past(memory, scratch, near, far)
        _sum_downwards(counts)
        for window in range(WINDOWS):
            span = _span(window)
            gap = near if span <= DAY else far
            past = _past_posts(memory, gap)
            posts = PostCounts(
                past,
                past / (age - gap) * span * _wakefulness(state, span),
                1.0 * (memory.posts.size[0] - _first_since(memory, state.clock - span)),
                search.unseen_posts * (1 << state.thinning),
            )
            by_likeness = _try_bars(counts, window, 0, posts, by_likeness, search)[0]
            by_both, by_time, by_traffic = _try_bars(counts, window, 1, posts, by_both, search)
            by_alarm = _try_bars(counts, window, 2, posts, by_alarm, search)[0]
            for_the_time, for_the_traffic = max(for_the_time, by_time), max(for_the_traffic, by_traffic)
    for found in by_likeness, by_both, by_alarm:
        best = found if found.surprise > best.surprise else best
    features = Scan(
        log1p(by_likeness.surprise),
        log1p(by_both.surprise),
        log1p(by_alarm.surprise),
        log1p(for_the_time),
        log1p(for_the_traffic),
        log(best.voices),
        log(_span(best.window) / HOUR),
        log(best.voices / best.expected),
        log(best.traffic),
        log((best.voices + 1) / (counts[min(best.window + 1, WINDOWS - 1), best.ranking, best.bar] + 1)),
    )
    return features, best


@inner
def _try_bars(
    counts: Rows, window: int, ranking: int, posts: PostCounts, best: Best, search: Search
) -> tuple[Best, float, float]:
    """The most surprising group so far, and the window's greatest surprises for the time and the traffic."""
    past, weight = _PAST if _span(window) <= DAY else _FAR_PAST, search.time_weight
    voices = most_by_time = most_by_traffic = 0.0
    for bar in range(BINS - 1, -1, -1):
        if counts[window, ranking, bar] == voices or counts[window, ranking, bar] < _LEAST_VOICES:
            continue
        voices = np.float64(counts[window, ranking, bar])
        share = (counts[past, ranking, bar] + posts.unseen) / posts.past
        expected = share * posts.usual + search.least_expected
        by_time = surprise(voices, expected)
        by_traffic = surprise(voices, share * posts.actual + search.least_expected)
        most_by_time, most_by_traffic = max(most_by_time, by_time), max(most_by_traffic, by_traffic)
        # The arithmetic mean bounds the geometric one, and takes no powers.
        if weight * by_time + (1 - weight) * by_traffic > best.surprise:
            both = by_time**weight * by_traffic ** (1 - weight)
            if both > best.surprise:
                best = Best(
                    both, ranking, window, bar, voices, expected, (posts.actual + 1) / (posts.usual + 1)
                )
    return best, most_by_time, most_by_traffic


@inner
def _span(window: int) -> float:
    return _SHORTEST_WINDOW * (1 << 2 * window)


@inner
def _bin(ranking: int, alike: float, level: float) -> int:
    key = (_OF_LIKENESS[ranking] * alike + _OF_ALARM[ranking] * level) * BINS
    return np.uint32(np.int32(min(BINS - 1.0, max(0.0, key))))  # type: ignore[return-value]


@inner
def _first_since(memory: Memory, time: float) -> int:
    low, high = 0, memory.posts.size[0]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if memory.posts.rows[middle].at < time else (low, middle)
    return low


@inner
def _past_posts(memory: Memory, gap: float) -> float:
    state = memory.state[0]
    return float(state.swept_posts + _first_since(memory, state.clock - gap) - memory.past.rows[0].serial)


@inner
def _wakefulness(state: Row, span: float) -> float:
    """How busy these hours of the day usually are, where 1 is the mean."""
    if span > DAY:
        return 1.0
    hours, last, total, within = int(span // HOUR) + 3, int(state.clock // HOUR) + 1, 0.0, 0.0
    for back in range(24):
        reports = state.by_hour[(last - back) % 24]
        total, within = total + reports, within + reports * (back < hours)
    return 1 + _HOURS_TRUST * (within * 24 / hours - total) / (total + _HOURS_DOUBT)


@inner
def _count_recent(memory: Memory, scratch: Scratch, centre: Rows) -> bool:
    """Counts each voice's latest report. Says whether there are enough for a group."""
    posts, now, found, counted = (
        memory.posts.rows,
        memory.state[0].clock,
        scratch.neighbours,
        scratch.second_sums,
    )
    clear(counted)
    found.size[0], first, second = 0, -1.0, -1.0
    for row in range(memory.posts.size[0] - 1, max(memory.posts.size[0] - _POSTS_SEARCHED, 0) - 1, -1):
        if now - posts[row].at > _span(WINDOWS - 1) or found.size[0] == MAX_NEIGHBOURS:
            break
        if posts[row].weight and not counted.values[posts[row].voice]:
            add(counted, posts[row].voice, 1.0)
            alike, neighbour = likeness(centre, memory.meanings.rows[row].vector), found.rows[append(found)]
            neighbour.row, neighbour.score = row, alike
            first, second = max(first, alike), max(second, min(first, alike))
    window = 0
    for neighbour in found.rows[: found.size[0]]:
        # The post at the centre matches itself perfectly, so it counts only as alike as the next best.
        neighbour.score, post = min(neighbour.score, second), posts[neighbour.row]
        while now - post.at > _span(window):
            window += 1
        for ranking in range(RANKINGS):
            scratch.scan_counts[window, ranking, _bin(ranking, neighbour.score, post.level)] += post.weight
    return bool(found.size[0] > 1)


@inner
def _count_past(memory: Memory, scratch: Scratch, near: float, far: float) -> None:
    """In three passes, since the processor can then do the second for many reports at once."""
    now, past, keys, bins = memory.state[0].clock, memory.past.rows, scratch.past_keys, scratch.past_bins
    size = far_size = 0
    for report in past[: memory.past.size[0]]:
        if now - report.at <= near:
            break
        keys[0, np.uint32(size)], keys[1, np.uint32(size)] = (
            likeness(scratch.centre, report.vector),
            report.level,
        )
        size, far_size = size + 1, far_size + (now - report.at > far)
    for ranking in range(RANKINGS):
        for place in range(size):
            bins[ranking, place] = _bin(ranking, keys[0, place], keys[1, place])
    for place in range(size):
        counts, weight = scratch.scan_counts[_FAR_PAST if place < far_size else _PAST], past[place].weight
        for ranking in range(RANKINGS):
            counts[ranking, bins[ranking, place]] += weight


@inner
def _sum_downwards(counts: Rows) -> None:
    """Makes each count that of its bin and the higher ones, in its stretch of time and those within it."""
    for ranking in range(RANKINGS):
        for stretch in range(WINDOWS + 2):
            for bar in range(BINS - 2, -1, -1):
                counts[stretch, ranking, bar] += counts[stretch, ranking, bar + 1]
        for bar in range(BINS):
            counts[_PAST, ranking, bar] += counts[_FAR_PAST, ranking, bar]
            for window in range(1, WINDOWS):
                counts[window, ranking, bar] += counts[window - 1, ranking, bar]


@inner
def choose_members(memory: Memory, scratch: Scratch, best: Best) -> None:
    """Ranks the most surprising group in `scratch.members`: first the typical, alarming and recent."""
    posts, meanings, found = memory.posts.rows, memory.meanings.rows, scratch.neighbours
    now, span, size = memory.state[0].clock, _span(best.window), 0
    scratch.vector[:] = 0
    for neighbour in found.rows[: found.size[0]]:
        post = posts[neighbour.row]
        if now - post.at <= span and _bin(best.ranking, neighbour.score, post.level) >= best.bar:
            add_vector(scratch.vector, meanings[neighbour.row].vector, 1.0)
            found.rows[size].row, size = neighbour.row, size + 1
    quantise(scratch.vector, scratch.centre)
    scratch.members.size[0] = 0
    for neighbour in found.rows[:size]:
        post, alike = posts[neighbour.row], likeness(scratch.centre, meanings[neighbour.row].vector)
        rank(
            scratch.members,
            MAX_MEMBERS,
            neighbour.row,
            alike + _OF_ALARM[1] * (post.level + (post.at - now) / span),
        )

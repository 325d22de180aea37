"""The second trigger: several people, close together, who sound more troubled than is usual on that board.

A troubled post looks back over four hours. Each other voice there has odds of belonging to the same incident:
high if it sounds troubled, writes in the same thread or in the same words, and has little company as a rule.
"""

from math import exp, log

from detection.compiled import inlined, inner
from detection.counts.heat import is_warming_up
from detection.live.company import usual_in_thread
from detection.live.heads import HALF, WEIGHT_STEP, add_context, add_head, head_dot
from detection.live.story import has_voice
from detection.live.tuning import Tuning
from detection.live.witnesses import REACH, keep_largest_tie, tone_around
from detection.memory import BY_REGULAR, OPENS, SAYS_ME_TOO, TOLD, Memory, Scratch
from detection.records import HOUR
from detection.tables import NONE, Row, Rows, Sums, add, clear, rank
from detection.topics.tone import crowd_cue

_SPANS = (0.5, 1.0, 2.0, 4.0)
_LATEST_POSTS = 60
_DEPTH = 12
_CANDIDATES = 30
_MOST_VOICES = 9
# A crowd needs so many voices, or one more if fewer than three are tied by threads or words.
_LEAST_VOICES, _LEAST_LOOSE, _LEAST_TIED = 4, 5, 3
_LEAST_COMPANY = 0.2
# Only a post that sounds this much likelier in an incident looks for a crowd.
_LEAST_MARK = 3.0
# Unrelated threads that open this close together were released from a moderation queue.
_QUEUE_SECONDS = 90
# A crowd must beat the third best of the last days by this margin.
_PEAK_DAYS, _PEAK_MARGIN = 30, 1.5
# An incident is taken to bring this many voices.
_INCIDENT_VOICES = 4.0
# In another thread, a post's odds start low and grow with its likeness, up to a point.
_STRANGER, _LIKENESS_GAIN, _LIKENESS_CAP = 0.4, 50.0, 0.3
# Whatever it sounds like, a crowd below this share of the bar is not heard.
_LEAST_STANDING = 0.5
_WARM_UP_MARGIN = 1.5
# A regular has written this many posts in a month, and this share of the board's.
_REGULAR_POSTS, _REGULAR_SHARE = 4.0, 0.01
_REGULAR, _ECHOING_REGULAR = 0.13, 0.55


@inlined
def mark(memory: Memory, post: Row) -> None:
    """Sets how much likelier the post is in an incident than usually, and whether a regular wrote it."""
    state = memory.state[0]
    excess = post.witness - state.witness.value + 0.3 * (post.news - state.news.value)
    post.mark = exp(0.9 * min(excess, 3.0))
    usual_posts = max(_REGULAR_POSTS * state.use.month, _REGULAR_SHARE * state.volume.month)
    is_regular = memory.features.rows[post.voice].month > usual_posts
    post.flags |= BY_REGULAR * (is_regular and not post.flags & OPENS)


@inlined
def scan(memory: Memory, scratch: Scratch, row: int, tuning: Tuning) -> bool:
    """Says whether the post completes a crowd that reports trouble, and leaves it in `scratch.crowd`."""
    state, post = memory.state[0], memory.posts.rows[row]
    if post.mark < _LEAST_MARK or not _credit(memory, post):
        return False
    _compare(memory, scratch.terms, scratch.posts, row)
    _find_odds(memory, scratch, post)
    bar = max(tuning.crowd_bar, _PEAK_MARGIN * _usual_peak(state))
    todays_peak = state.crowd_peaks[state.today % _PEAK_DAYS]
    # A crowd matters only if it may be heard, or may raise the bar of the next days.
    least = min(_LEAST_STANDING * bar, max(todays_peak, tuning.crowd_bar / _PEAK_MARGIN))
    if not _may_reach(memory.posts.rows, scratch.other_terms, post, least):
        return False
    _one_for_each_voice(memory, scratch, row)
    best, best_span = 0.0, 0.0
    for span in _SPANS:
        score = _gather(memory.posts.rows, scratch, row, span)
        if score > best:
            best, best_span = score, span
    if not best_span:
        return False
    _gather(memory.posts.rows, scratch, row, best_span)
    if scratch.crowd.size[0] < _LEAST_VOICES:
        return False
    state.crowd_peaks[state.today % _PEAK_DAYS] = max(todays_peak, best)
    standing = best / bar / (_WARM_UP_MARGIN if is_warming_up(state) else 1)
    if standing < _LEAST_STANDING:
        return False
    finding = scratch.finding[0]
    tone, voices = tone_around(memory, scratch), scratch.crowd.size[0]
    finding.tied = keep_largest_tie(memory, scratch)
    # A pair names the incident, but is too few to hear.
    if finding.tied >= _LEAST_TIED:
        tone = tone_around(memory, scratch)
    elif voices < _LEAST_LOOSE:
        return False
    finding.crowd_cue = crowd_cue(tone, standing, finding.tied) + tuning.cue_shift
    return bool(finding.crowd_cue >= 0)


@inner
def forget_old_peak(state: Row) -> None:
    state.crowd_peaks[state.today % _PEAK_DAYS] = 0


@inner
def _usual_peak(state: Row) -> float:
    """The third highest of the earlier days, so that two past incidents do not hide the next."""
    first = second = third = 0.0
    for day in range(_PEAK_DAYS):
        peak = state.crowd_peaks[day] * (day != state.today % _PEAK_DAYS)
        first, second, third = max(first, peak), max(second, min(first, peak)), max(third, min(second, peak))
    return third


@inlined
def _credit(memory: Memory, post: Row) -> float:
    """How much a post counts as a witness. Regulars mostly answer, unless they say "same here"."""
    if post.flags & TOLD or memory.threads.rows[post.thread].is_told:
        return 0.0
    if post.flags & BY_REGULAR:
        return _ECHOING_REGULAR if post.flags & SAYS_ME_TOO else _REGULAR
    return 1.0


@inlined
def _compare(memory: Memory, head: Sums, likeness: Sums, row: int) -> None:
    """Finds the recent posts that could be with this one, each with its likeness to it."""
    posts, tokens, since = memory.posts.rows, memory.tokens.rows, memory.state[0].clock - REACH
    clear(head)
    clear(likeness)
    add_context(head, memory, row)
    for feature in head.members[: head.size[0]]:
        token = memory.features.rows[feature].latest
        for _ in range(_DEPTH):
            if token == NONE or posts[tokens[token].post].at < since:
                break
            if tokens[token].weight:
                add(likeness, tokens[token].post, head.values[feature] * tokens[token].weight * WEIGHT_STEP)
            token = tokens[token].previous
    for other in range(row - 1, max(row - _LATEST_POSTS, NONE), -1):
        if posts[other].at < since:
            break
        add(likeness, other, 1e-9)
    # On a busy board, the latest threads lie further back than the latest posts.
    for thread in memory.threads.rows[max(0, memory.threads.size[0] - _DEPTH) : memory.threads.size[0]]:
        if thread.opening != NONE and posts[thread.opening].at >= since:
            add(likeness, thread.opening, 1e-9)
    other = posts[row].previous_in_thread
    for _ in range(2 * _DEPTH):
        if other == NONE or posts[other].at < since:
            break
        add(likeness, other, 1e-9)
        other = posts[other].previous_in_thread


@inlined
def _find_odds(memory: Memory, scratch: Scratch, post: Row) -> None:
    """Turns each likeness in `scratch.posts` into odds in `scratch.other_terms`."""
    state, posts, found = memory.state[0], memory.posts.rows, scratch.posts
    odds = scratch.other_terms
    clear(odds)
    for row in found.members[: found.size[0]]:
        other = posts[row]
        if other.voice == post.voice:
            continue
        if other.thread == post.thread:
            link = 1 / (usual_in_thread(state, memory.threads.rows[post.thread]).value + _LEAST_COMPANY)
        else:
            likeness, opening = found.values[row], memory.threads.rows[other.thread].opening
            if opening != NONE and opening != row:
                likeness = HALF * (likeness + found.values[opening])
            company = state.usual_opening_company if other.flags & OPENS else state.usual_company
            link = (_STRANGER + _LIKENESS_GAIN * min(likeness, _LIKENESS_CAP)) / (
                company.value + _LEAST_COMPANY
            )
        its_odds = other.mark * link * _credit(memory, other)
        if its_odds > 0.01:
            add(odds, row, its_odds)


@inner
def _may_reach(posts: Rows, odds: Sums, post: Row, least: float) -> bool:
    """A bound that spares most posts the search: at best, a span's odds lie evenly on its best voices."""
    if odds.size[0] < _LEAST_VOICES - 1:
        return False
    needed = exp(least + _INCIDENT_VOICES) / post.mark
    for span in _SPANS:
        total, count = 0.0, 0
        for row in odds.members[: odds.size[0]]:
            is_within = post.at - posts[row].at <= span * HOUR
            total, count = total + odds.values[row] * is_within, count + is_within
        voices = min(count, _MOST_VOICES)
        if voices and (1 + total * _INCIDENT_VOICES / span / voices) ** voices >= needed:
            return True
    return False


@inner
def _one_for_each_voice(memory: Memory, scratch: Scratch, own: int) -> None:
    """Ranks the posts with odds in `scratch.voices`, recent ones first."""
    posts, odds, ranked, kept = memory.posts.rows, scratch.other_terms, scratch.ranked, scratch.voices
    ranked.size[0] = kept.size[0] = 0
    for row in odds.members[: odds.size[0]]:
        rank(ranked, _CANDIDATES, row, odds.values[row] / max(posts[own].at - posts[row].at, HOUR / 2))
    for entry in ranked.rows[: ranked.size[0]]:
        if has_voice(posts, kept, posts[entry.row].voice):
            continue
        is_queued = _came_in_one_batch(memory, scratch.terms, entry.row, own)
        for earlier in kept.rows[: kept.size[0] if posts[entry.row].flags & OPENS else 0]:
            is_queued = is_queued or _came_in_one_batch(memory, scratch.terms, entry.row, earlier.row)
        if not is_queued:
            rank(kept, _CANDIDATES, entry.row, entry.score)


@inner
def _came_in_one_batch(memory: Memory, head: Sums, one: int, other: int) -> bool:
    posts = memory.posts.rows
    if (
        not posts[one].flags & posts[other].flags & OPENS
        or abs(posts[one].at - posts[other].at) >= _QUEUE_SECONDS
    ):
        return False
    clear(head)
    add_head(head, memory.tokens.rows, posts[one], 1.0)
    return head_dot(head, memory.tokens.rows, posts[other]) < 0.1


@inner
def _gather(posts: Rows, scratch: Scratch, own: int, span: float) -> float:
    """Fills `scratch.crowd` with the post and the likely voices of `span` hours. Returns its score."""
    crowd = scratch.crowd
    crowd.size[0] = 0
    rank(crowd, _CANDIDATES, own, 0.0)
    product, voices = posts[own].mark * 1.0, 0
    for entry in scratch.voices.rows[: scratch.voices.size[0]]:
        if voices < _MOST_VOICES and posts[own].at - posts[entry.row].at <= span * HOUR:
            odds = scratch.other_terms.values[entry.row] * _INCIDENT_VOICES / span
            product, voices = product * (1 + odds), voices + 1
            if odds > 1:
                rank(crowd, _CANDIDATES, entry.row, 0.0)
    return log(product) - _INCIDENT_VOICES

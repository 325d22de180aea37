"""The first trigger: a few recent threads, by different starters, alike and sharing a bursting term."""

from math import exp, inf, log

from detection.compiled import inlined, inner
from detection.counts.heat import burst_strength, earlier_posts, is_warming_up
from detection.counts.log import WINDOW
from detection.live.signatures import add_signature, sign, signature_dot, signature_holds
from detection.live.tuning import Tuning
from detection.memory import ASKS, NEW_TO_THREAD, Memory, Scratch
from detection.records import HOUR
from detection.tables import NONE, Row, Rows, Sums, Table, add, clear, rank
from detection.topics.tone import add_thread_voices, story_cue, thread_cue, tone_of

# Similarities of signatures: for two threads to be linked, and for one thread to join a topic.
_LINK, _JOIN = 0.155, 0.3
# A thread's strongest terms, of which a story must share one.
_SEEDS = 5
_GROUP = 10
_NEIGHBOURS = 40
# These bound the search on a busy board.
_SEED_DEPTH = 300
_THREADS_TRIED = 96
_STRENGTH_CAP = 15.0
# A story of this standing is too weak for a topic, unless it sounds like trouble.
_LEAST_STANDING = 0.3
# One thread alone must draw about this many voices an hour, and is heard until it has this many repliers.
_LEAST_PACE = 2.5
_MOST_LONE_REPLIERS = 32
# Until a board has had this many posts, its jargon cannot be told from news.
_LEAST_HISTORY = 50


@inlined
def is_due(memory: Memory, post: Row) -> bool:
    """Whether the post brings a live thread to 0, 1, 2, 3, 4, 6, 8, 12... 256 repliers."""
    thread = memory.threads.rows[post.thread]
    if not post.flags & NEW_TO_THREAD or not _is_live(memory.posts.rows, thread, post.at):
        return False
    count = thread.repliers // 3 if thread.repliers % 3 == 0 else thread.repliers
    return bool(thread.repliers <= 256 and count & (count - 1) == 0)


@inner
def _is_live(posts: Rows, thread: Row, now: float) -> bool:
    return bool(thread.opening != NONE and now - posts[thread.opening].at <= WINDOW)


@inner
def look(memory: Memory, scratch: Scratch, post: Row, tuning: Tuning) -> bool:
    """Renews the signature of the post's thread, and says whether Python has something to judge.

    That is the threads in `scratch.story`, with their `story_cue`, and the `topic` that they are in or match.
    """
    thread, finding = memory.threads.rows[post.thread], scratch.finding[0]
    sign(memory, scratch, thread)
    clear(scratch.terms)
    add_signature(scratch.terms, memory.signatures, thread, 1.0)
    finding.topic = thread.topic or _matching_topic(memory.pins, scratch.terms)
    if not finding.topic and _find_story(memory, scratch, post.thread, tuning):
        return True
    scratch.story.size[0] = 0
    rank(scratch.story, 1, thread.opening, 1.0)
    finding.story_cue = _hear_alone(memory, scratch.posts, thread) + tuning.cue_shift
    return bool(finding.topic or finding.story_cue >= 0)


@inner
def _matching_topic(pins: Table, signature: Sums) -> int:
    best, least, match = 0, _JOIN, 0.0
    for row in range(pins.size[0]):
        pin = pins.rows[row]
        match += signature.values[pin.feature] * pin.weight
        if row + 1 == pins.size[0] or pins.rows[row + 1].topic != pin.topic:
            if match >= least:
                best, least = pin.topic, match
            match = 0.0
    return best


@inner
def _strongest(thread: Row, terms: int) -> slice:
    return slice(thread.signature, thread.signature + min(terms, thread.signature_length))


@inner
def _find_story(memory: Memory, scratch: Scratch, row: int, tuning: Tuning) -> bool:
    state, thread, group = memory.state[0], memory.threads.rows[row], scratch.story
    _find_neighbours(memory, scratch, row)
    if not scratch.ranked.size[0]:
        return False
    best, best_seed = 0.0, NONE
    for seed in memory.signatures.rows[_strongest(thread, _SEEDS)]:
        _gather(memory, scratch.ranked, group, thread, seed.feature)
        score = _score(memory, group, seed.feature)
        if score > best:
            best, best_seed = score, seed.feature
    standing = best / tuning.story_bar / (2 if is_warming_up(state) else 1)
    if standing < _LEAST_STANDING:
        return False
    _gather(memory, scratch.ranked, group, thread, best_seed)
    clear(scratch.posts)
    hours = 0.0
    for member in group.rows[: group.size[0]]:
        add_thread_voices(scratch.posts, memory, member.row)
        hours = max(hours, (state.clock - memory.posts.rows[member.row].at) / HOUR)
    tone = tone_of(memory, scratch.posts)
    cue = story_cue(tone, standing, hours) + tuning.cue_shift
    scratch.finding[0].story_cue = cue
    return cue >= 0 or (
        standing >= 1 and not (is_warming_up(state) and earlier_posts(state) < _LEAST_HISTORY)
    )


@inner
def _find_neighbours(memory: Memory, scratch: Scratch, own_row: int) -> None:
    """Ranks the live threads outside any topic that use one of this thread's seeds and resemble it."""
    posts, tokens, threads = memory.posts.rows, memory.tokens.rows, memory.threads.rows
    now, tried = memory.state[0].clock, scratch.posts
    clear(tried)
    add(tried, own_row, 1.0)
    scratch.ranked.size[0] = 0
    for seed in memory.signatures.rows[_strongest(threads[own_row], _SEEDS)]:
        token = memory.features.rows[seed.feature].latest
        for _ in range(_SEED_DEPTH):
            if token == NONE or tried.size[0] > _THREADS_TRIED or now - posts[tokens[token].post].at > WINDOW:
                break
            row, token = posts[tokens[token].post].thread, tokens[token].previous
            if not tried.values[row] and not threads[row].topic and _is_live(posts, threads[row], now):
                add(tried, row, 1.0)
                similarity = signature_dot(scratch.terms, memory.signatures, threads[row])
                if similarity >= _LINK:
                    rank(scratch.ranked, _NEIGHBOURS, row, similarity)


@inner
def _gather(memory: Memory, neighbours: Table, group: Table, own: Row, seed: int) -> None:
    """Fills `group` with the openings of the thread and its neighbours with the seed, one a starter."""
    posts = memory.posts.rows
    group.size[0] = 0
    rank(group, _GROUP, own.opening, inf)
    for neighbour in neighbours.rows[: neighbours.size[0]]:
        thread = memory.threads.rows[neighbour.row]
        if signature_holds(memory.signatures, thread, seed) and not has_voice(
            posts, group, posts[thread.opening].voice
        ):
            rank(group, _GROUP, thread.opening, neighbour.score)


@inner
def _score(memory: Memory, group: Table, seed: int) -> float:
    """Likeness times burst strength. A third thread, replies, haste and news raise it; questions lower it."""
    state, size = memory.state[0], group.size[0]
    likeness = questions = news = hours = 0.0
    repliers = inf
    for place in range(size):
        opening = memory.posts.rows[group.rows[place].row]
        likeness += group.rows[place].score if place else 0.0
        questions += opening.flags & ASKS > 0
        news += opening.title_news
        repliers = min(repliers, memory.threads.rows[opening.thread].repliers)
        hours = max(hours, (state.clock - opening.at) / HOUR)
    third = group.rows[2].score if size > 2 else 0.0
    strength = min(burst_strength(state, memory.features.rows[seed]), _STRENGTH_CAP)
    bonus = 2.0 * third + (0.2 * news - 0.6 * questions) / size
    return likeness * (1 + strength) * exp(bonus + 0.24 * log(1 + repliers) - 0.1 * log(1 + hours))


@inner
def has_voice(posts: Rows, group: Table, voice: int) -> bool:
    for member in group.rows[: group.size[0]]:  # noqa: SIM110
        if posts[member.row].voice == voice:
            return True
    return False


@inner
def _hear_alone(memory: Memory, voices: Sums, thread: Row) -> float:
    if thread.is_told or not thread.signature_length or not 2 <= thread.repliers <= _MOST_LONE_REPLIERS:
        return -inf
    clear(voices)
    add_thread_voices(voices, memory, thread.opening)
    tone = tone_of(memory, voices)
    return thread_cue(tone, thread.repliers) if tone.pace >= _LEAST_PACE else -inf

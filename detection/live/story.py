"""The first trigger: a few recent threads, by different starters, that resemble each other and share a bursting term."""

from detection.compiled import inner
from detection.counts.heat import burst_strength
from detection.counts.log import WINDOW
from detection.live.signatures import add_signature, sign, signature_dot, signature_holds
from detection.live.tuning import Tuning
from detection.memory import NEW_TO_THREAD, Memory, Scratch
from detection.tables import NONE, Row, Rows, Sums, Table, add, clear, rank

_SEEDS = 5
_GROUP = 10
_NEIGHBOURS = 40
# Bounds the search for threads that share a seed.
_SEED_DEPTH = 1500


@inner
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
    """Renews the signature of the post's thread, and says whether Python should judge it.

    It should if the thread is in a topic, or matches one (`finding.topic`), or is part of a story
    (`scratch.story`, opening posts), or sounds grave by itself.
    """
    thread, finding = memory.threads.rows[post.thread], scratch.finding[0]
    sign(memory, scratch, thread, tuning)
    finding.topic, finding.story_score = thread.topic, 0.0
    if thread.topic:
        return True
    clear(scratch.terms)
    add_signature(scratch.terms, memory.signatures, thread, 1.0)
    finding.topic = _matching_topic(memory.pins, scratch.terms, tuning.join)
    if finding.topic:
        return True
    _find_neighbours(memory, scratch, post.thread, tuning.link)
    best_seed = NONE
    for seed in memory.signatures.rows[
        thread.signature : thread.signature + min(_SEEDS, thread.signature_length)
    ]:
        score = _gather(memory, scratch.ranked, scratch.story, thread, seed.feature, tuning)
        if score > finding.story_score:
            finding.story_score, best_seed = score, seed.feature
    if finding.story_score >= tuning.story_bar:
        _gather(memory, scratch.ranked, scratch.story, thread, best_seed, tuning)
        return True
    return _sounds_grave(memory.posts.rows, thread)


@inner
def _matching_topic(pins: Table, signature: Sums, least: float) -> int:
    best, match = 0, 0.0
    for row in range(pins.size[0]):
        pin = pins.rows[row]
        match += signature.values[pin.feature] * pin.weight
        if row + 1 == pins.size[0] or pins.rows[row + 1].topic != pin.topic:
            if match >= least:
                best, least = pin.topic, match
            match = 0.0
    return best


@inner
def _find_neighbours(memory: Memory, scratch: Scratch, own_row: int, least: float) -> None:
    """Ranks the live threads outside any topic that use one of this thread's seeds and resemble it."""
    posts, tokens, threads = memory.posts.rows, memory.tokens.rows, memory.threads.rows
    own, now, tried = threads[own_row], memory.state[0].clock, scratch.posts
    clear(tried)
    add(tried, own_row, 1.0)
    scratch.ranked.size[0] = 0
    for seed in memory.signatures.rows[own.signature : own.signature + min(_SEEDS, own.signature_length)]:
        token = memory.features.rows[seed.feature].latest
        for _ in range(_SEED_DEPTH):
            if token == NONE or now - posts[tokens[token].post].at > WINDOW:
                break
            row, token = posts[tokens[token].post].thread, tokens[token].previous
            if not tried.values[row] and not threads[row].topic and _is_live(posts, threads[row], now):
                add(tried, row, 1.0)
                similarity = signature_dot(scratch.terms, memory.signatures, threads[row])
                if similarity >= least:
                    rank(scratch.ranked, _NEIGHBOURS, row, similarity)


@inner
def _gather(memory: Memory, neighbours: Table, group: Table, own: Row, seed: int, tuning: Tuning) -> float:
    """Fills `group` with the thread and its neighbours that hold the seed, one for each starter. Returns its score."""
    posts = memory.posts.rows
    group.size[0] = 0
    rank(group, _GROUP, own.opening, 2.0)
    similarity, fewest_repliers = 0.0, own.repliers
    for neighbour in neighbours.rows[: neighbours.size[0]]:
        thread = memory.threads.rows[neighbour.row]
        if (
            group.size[0] < _GROUP
            and signature_holds(memory.signatures, thread, seed)
            and not has_voice(posts, group, posts[thread.opening].voice)
        ):
            rank(group, _GROUP, thread.opening, neighbour.score)
            similarity += neighbour.score
            fewest_repliers = min(fewest_repliers, thread.repliers)
    if not similarity:
        return 0.0
    strength = min(burst_strength(memory.state[0], memory.features.rows[seed]), tuning.strength_cap)
    return similarity * (1 + strength) * (1 + fewest_repliers) ** 0.1  # type: ignore[no-any-return]


@inner
def has_voice(posts: Rows, group: Table, voice: int) -> bool:
    for member in group.rows[: group.size[0]]:  # noqa: SIM110
        if posts[member.row].voice == voice:
            return True
    return False


@inner
def _sounds_grave(posts: Rows, thread: Row) -> bool:
    if not 3 <= thread.repliers <= 64:
        return False
    voices = grave = 0
    row = thread.latest
    while row >= thread.opening and thread.latest != NONE and voices < 200:
        voices += 1
        grave += posts[row].graves > 0
        row = posts[row].previous_in_thread
    return grave >= 2 and grave >= 0.15 * voices

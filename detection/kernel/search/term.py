"""The term trigger: a word that many people use at once, outside any one thread, whatever their mood."""

from collections.abc import Mapping
from math import log

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Sums, add, clear, rank
from detection.kernel.counts.heat import lasting_strength
from detection.kernel.counts.log import WINDOW
from detection.kernel.memory import MAX_MEMBERS, Memory, Scratch
from detection.kernel.search.candidates import (
    ALARMED,
    SHAPE,
    TONE,
    Recipe,
    Trigger,
    add_features,
    has_voice,
    propose,
    stands_out,
)
from detection.kernel.search.likeness import add_vector, quantise
from detection.kernel.search.scan import SURPRISE, Scan, scan
from detection.kernel.search.wording import count, within
from detection.tuning import Search

_LEAST_VOICES = 4
_DEPTH = 64


def _why(features: Mapping[str, float]) -> str:
    return (
        f"A word is far commoner than usual: {count(features['log_size'])} people used it {within(features)}."
    )


@inner
def find_term(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    term = _hottest_term(memory, scratch.warmed, search)
    if term != NONE:
        _propose_term(memory, scratch, term, trigger, search)


@inner
def _hottest_term(memory: Memory, warmed: Sums, search: Search) -> int:
    """Of the terms that a post has warmed, the strongest that has grown since it was last proposed."""
    state, hottest, most = memory.state[0], NONE, search.term_bar
    for row in warmed.members[: warmed.size[0]]:
        feature = memory.features.rows[row]
        if feature.three_days >= (_LEAST_VOICES - 1) * state.use.three_days:
            strength = lasting_strength(state, feature)
            has_grown = strength > search.term_growth * feature.proposed
            feature.proposed = strength if has_grown else min(feature.proposed, strength)
            if has_grown and strength > most:
                hottest, most = row, strength
    return hottest


@inner
def _propose_term(memory: Memory, scratch: Scratch, term: int, trigger: int, search: Search) -> None:
    posts, tokens, members, threads = (
        memory.posts.rows,
        memory.tokens.rows,
        scratch.members,
        scratch.third_sums,
    )
    members.size[0], scratch.vector[:] = 0, 0
    clear(threads)
    token = memory.features.rows[term].latest
    for _ in range(_DEPTH):
        if token == NONE or members.size[0] == MAX_MEMBERS:
            break
        row, token = tokens[token].post, tokens[token].previous
        post = posts[row]
        if memory.state[0].clock - post.at > WINDOW:
            break
        # A thread's replies share its words anyway.
        if not threads.values[post.thread] and not has_voice(posts, members, post.voice):
            if memory.threads.rows[post.thread].key:
                add(threads, post.thread, 1.0)
            rank(members, MAX_MEMBERS, row, row)
            add_vector(scratch.vector, memory.meanings.rows[row].vector, 1.0)
    strength = log(memory.features.rows[term].proposed / search.term_bar)
    if members.size[0] >= _LEAST_VOICES and stands_out(
        memory.state[0], trigger, strength, search.term_leeway
    ):
        quantise(scratch.vector, scratch.centre)
        candidate = propose(memory, scratch, trigger, strength, search)
        add_features(candidate, scan(memory, scratch, search)[0])


TERM = Trigger(
    "term",
    find_term,
    Scan._fields,
    _why,
    topic=Recipe(
        linear="+strength +above_usual +cohesion +term_share +terms_strength -span +level",
        trees=f"{TONE} {SHAPE} {SURPRISE} reply_share",
        is_of_trouble=True,
    ),
    emergency=Recipe(
        trees=f"{TONE} {SHAPE} {SURPRISE}",
        least=ALARMED,
    ),
)

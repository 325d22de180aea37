"""How a set of voices sounds, and the cue that follows: the log-odds that they report present trouble.

There is one cue for each way in which voices gather. docs/method.md says how their weights were fitted.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.compiled import compiled, inlined, inner
from detection.counts.heat import update_mean
from detection.memory import IS_CALM, IS_GRAVE, NEW_TO_THREAD, OPENS, SAYS_ME_TOO, Memory, Scratch
from detection.records import HOUR
from detection.tables import NONE, Row, Sums, add, clear
from detection.text.splitter import Batch
from detection.text.vocabulary import CALM, SOFT

_REPLIES_HEARD = 64
_MEMBERS_HEARD = 10
# However many voices agree, they count for no more than this many standard errors.
_MOST_EXCESS = 8.0


class Tone(NamedTuple):
    # Mean distress in its two readings, and how far its sum stands above the board's usual.
    news: float
    witness: float
    news_excess: float
    witness_excess: float
    title_news: float
    # Shares of the voices.
    grave: float
    calm: float
    # Voices of about the last hour.
    pace: float


@inlined
def hear(state: Row, batch: Batch, number: int, post: Row) -> None:
    """Notes how one post sounds, and learns the board's usual sound. A repeated title is not heard."""
    source, opens = batch.posts[number], post.flags & OPENS
    for mention in batch.mentions[source.first_mention : source.end_mention]:
        if opens or not mention.in_title:
            phrase = batch.phrases[mention.phrase]
            post.flags |= (
                IS_GRAVE * phrase.is_grave
                | IS_CALM * (phrase.kind & CALM > 0)
                | SAYS_ME_TOO * (phrase.kind & SOFT > 0)
            )
    distress = source.distress if opens else source.body_distress
    post.news, post.witness = distress.real, distress.imag
    post.title_news = source.title_distress.real if opens else 0.0
    update_mean(state.news, post.news)
    update_mean(state.witness, post.witness)


@inner
def add_thread_voices(to: Sums, memory: Memory, member: int) -> None:
    """Adds a post and, if it opens a thread, the first post there of each of the latest voices."""
    posts = memory.posts.rows
    add(to, member, 1.0)
    row, heard = memory.threads.rows[posts[member].thread].latest if posts[member].flags & OPENS else NONE, 0
    for _ in range(4 * _REPLIES_HEARD):
        if row <= member or heard == _REPLIES_HEARD:
            break
        if posts[row].flags & NEW_TO_THREAD:
            add(to, row, 1.0)
            heard += 1
        row = posts[row].previous_in_thread


@inner
def tone_of(memory: Memory, voices: Sums) -> Tone:
    state, count = memory.state[0], voices.size[0]
    news = witness = title_news = titles = grave = calm = pace = 0.0
    for row in voices.members[:count]:
        post = memory.posts.rows[row]
        news, witness = news + post.news, witness + post.witness
        title_news, titles = title_news + post.title_news, titles + (post.flags & OPENS > 0)
        grave, calm = grave + (post.flags & IS_GRAVE > 0), calm + (post.flags & IS_CALM > 0)
        pace += exp((post.at - state.clock) / HOUR)
    # One imagined neutral voice keeps a few voices from sounding sure.
    heard = count + 1
    return Tone(
        news / heard,
        witness / heard,
        min(_MOST_EXCESS, (news - count * state.news.value) / sqrt(heard)),
        min(_MOST_EXCESS, (witness - count * state.witness.value) / sqrt(heard)),
        title_news / max(titles, 1.0),
        grave / heard,
        calm / heard,
        pace,
    )


@inner
def story_cue(tone: Tone, standing: float, hours: float) -> float:
    """Of threads opened over so many hours, whose story has this `standing`: 1 is just enough for a topic."""
    support = 0.9 * min(log(standing), 1.2) - 0.2 * log(1 + hours)
    return support + 0.39 * tone.title_news + 0.47 * tone.news_excess + 2.0 * tone.grave - 3.6


@inner
def thread_cue(tone: Tone, focus: float) -> float:
    """Of one thread. `focus` is the share of its signature that its strongest term makes up."""
    words = 0.5 * tone.witness_excess + 0.72 * tone.news_excess + 0.44 * tone.title_news
    # Talk of games and films has the words of news, but no witnesses.
    doubt = 3 * max(0.0, 0.35 - tone.witness)
    return words + 3.4 * sqrt(tone.grave) - 11 * tone.calm + 3.2 * focus - doubt - 6.7


@inner
def crowd_cue(tone: Tone, standing: float) -> float:
    """Of a crowd. A large one still has to sound like witnesses, so the weaker half decides."""
    together = 4.0 * min(log(standing), 0.7) + 2.66 * tone.witness + 0.52 * tone.news - 4.5
    return min(together, 8 * (tone.witness + 0.3 * max(tone.news, 0.0) - 0.9))


@inner
def chorus_cue(tone: Tone) -> float:
    """Of the voices that use one bursting term."""
    return 0.5 * tone.witness_excess + 0.72 * tone.news_excess + 3.4 * sqrt(tone.grave) - 11 * tone.calm - 7.9


@compiled
def topic_cue(memory: Memory, scratch: Scratch, members: NDArray[np.int64], size: int) -> float:
    """Of a topic that has had `size` members, by the latest of them."""
    clear(scratch.posts)
    earliest = memory.state[0].clock
    for member in members[-_MEMBERS_HEARD:]:
        add_thread_voices(scratch.posts, memory, member)
        earliest = min(earliest, memory.posts.rows[member].at)
    return story_cue(tone_of(memory, scratch.posts), size / 2.5, (memory.state[0].clock - earliest) / HOUR)


def probability(log_odds: float) -> float:
    return 1 / (1 + exp(-max(log_odds, -30)))

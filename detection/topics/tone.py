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
    # Mean distress: as witnesses, and as news in the titles.
    witness: float
    title_news: float
    # How far the sum of their distress as news stands above the board's usual.
    news_excess: float
    # Shares of the voices: with a grave phrase, a calm one, one like "same here"; and opening a thread.
    grave: float
    calm: float
    echo: float
    opening: float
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
    news = witness = title_news = titles = grave = calm = echo = pace = 0.0
    for row in voices.members[:count]:
        post = memory.posts.rows[row]
        news, witness = news + post.news, witness + post.witness
        title_news, titles = title_news + post.title_news, titles + (post.flags & OPENS > 0)
        grave, calm = grave + (post.flags & IS_GRAVE > 0), calm + (post.flags & IS_CALM > 0)
        echo, pace = echo + (post.flags & SAYS_ME_TOO > 0), pace + exp((post.at - state.clock) / HOUR)
    # One imagined neutral voice keeps a few voices from sounding sure.
    heard = count + 1
    return Tone(
        witness / heard,
        title_news / max(titles, 1.0),
        min(_MOST_EXCESS, (news - count * state.news.value) / sqrt(heard)),
        grave / heard,
        calm / heard,
        echo / heard,
        titles / count,
        pace,
    )


@inner
def story_cue(tone: Tone, standing: float, hours: float) -> float:
    """Of threads opened over so many hours, whose story has this `standing`: 1 is just enough for a topic."""
    support = 0.9 * min(log(standing), 1.2) - 0.2 * log(1 + hours)
    return support + 0.39 * tone.title_news + 0.47 * tone.news_excess + 2.0 * tone.grave - 3.6


@inner
def thread_cue(tone: Tone, repliers: int) -> float:
    """Of one thread: either grave news that draws many, or a report that others confirm."""
    words = 1.26 * tone.title_news + 9.7 * sqrt(tone.grave) - 14 * tone.calm + 1.4 * tone.witness
    as_news = words + 0.9 * log(tone.pace) + 1.7 * log(repliers) - 13.5
    return max(as_news, 2.0 * tone.witness + 6.5 * tone.echo - 6.8)


@inner
def crowd_cue(tone: Tone, standing: float, tied: int) -> float:
    """Of a crowd. A large one still has to sound like witnesses, so the weaker half decides."""
    support = 2.4 * min(log(standing), 0.7) + 1.4 * log(tied) + 3.0 * tone.opening
    return min(support + 3.75 * tone.witness - 7.6, 8 * (tone.witness - 0.5))


@inner
def chorus_cue(tone: Tone) -> float:
    """Of the voices that use one bursting term."""
    return 2.75 * tone.witness + 0.8 * tone.news_excess + 6.1 * tone.echo - 8.9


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

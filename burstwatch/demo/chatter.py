"""Everyday posts in which nothing happens, for the demo, tests and benchmarks.

They make no sense, but have the statistics of a forum: English word frequencies with each board's jargon,
threads that keep to a subject, a few long threads and busy authors among many small ones, and quiet nights.
A board's day depends only on the seed and the date, so spans that overlap hold the same posts.
"""

import math
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.records import DAY, HOUR, Post
from detection.text.frequencies import word_frequencies

REPLIES_PER_THREAD = 7
# A thread with many more replies would be detected as a topic.
PEOPLE_PER_THREAD = 4
LONGEST_THREAD = 2 * DAY
JARGON_SHARE = 0.02
SUBJECT_SHARE = 0.05
SUBJECT_WORDS = 4
TITLE_WORDS = 7
# Rarer words are made up, so that no thread is by chance about trouble or a person.
REAL_WORDS = 300
SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstvz" for vowel in "aeiou"]
UNPRINTABLE = "fuck", "shit", "sex", "damn"
# Words are drawn from a table that holds each in proportion to its frequency.
TABLE_SIZE = 4_000_000

by_time = attrgetter("created_at")


class Board(NamedTuple):
    name: str
    # Its part of the forum's traffic, relative to the other boards.
    size: float
    jargon: str


BOARDS = (
    Board(
        "hosting", 3, "cluster deploy domain plan database account region cache build config dashboard api"
    ),
    Board("games", 4, "game level quest player build map boss weapon guild patch controller season"),
    Board("town", 2, "street park bus school council rent market library parking neighbour downtown bike"),
    Board("makers", 1, "printer nozzle filament layer board solder motor design model bed sensor kit"),
)


def chatter(
    start: float,
    end: float = math.inf,
    *,
    posts_a_day: int = 1000,
    seed: int = 0,
    boards: Sequence[Board] = BOARDS,
) -> Iterator[Post]:
    """The posts of all boards from `start` until `end`, oldest first."""
    rate = posts_a_day / sum(board.size for board in boards)
    pending: list[Post] = []
    for day in count(int((start - LONGEST_THREAD) // DAY)):
        for board in boards:
            pending += _threads_of_day(board, day, rate * board.size, seed)
        pending.sort(key=by_time)
        midnight = (day + 1) * DAY
        ready = bisect_left(pending, min(midnight, end), key=by_time)
        yield from pending[bisect_left(pending, start, key=by_time) : ready]
        if midnight >= end:
            return
        del pending[:ready]


def _threads_of_day(board: Board, day: int, posts_a_day: float, seed: int) -> Iterator[Post]:
    random = np.random.default_rng([seed, zlib.crc32(board.name.encode()), day % 2**32])
    threads = random.poisson(posts_a_day / (1 + REPLIES_PER_THREAD))
    sizes = 1 + random.negative_binomial(1, 1 / (1 + REPLIES_PER_THREAD), threads)
    thread_of = np.repeat(np.arange(threads), sizes)
    opens = np.diff(thread_of, prepend=-1) > 0

    opened_at = (day + random.vonmises(-math.pi / 2, 0.7, threads) / math.tau % 1) * DAY
    delays = random.lognormal(math.log(HOUR), 1.4, len(thread_of)) % LONGEST_THREAD + 1
    times = np.floor(opened_at[thread_of] + np.where(opens, 0, delays))
    # Log-uniform ranks follow Zipf's law.
    people = (20 * (1 + posts_a_day) ** random.random((threads, PEOPLE_PER_THREAD))).astype(int)
    authors = people[thread_of, np.where(opens, 0, random.integers(PEOPLE_PER_THREAD, size=len(opens)))]

    # Long enough that two threads hardly ever share one, which would be a story.
    subjects = _made_up(random, threads * SUBJECT_WORDS, syllables=4).reshape(threads, SUBJECT_WORDS)
    lengths = 3 + random.lognormal(np.where(opens, 3.8, 3.0), 0.8).astype(int)
    texts = _write(random, board, subjects[thread_of], lengths, SUBJECT_SHARE)
    titles = _write(random, board, subjects, np.full(threads, TITLE_WORDS), 2 / TITLE_WORDS)

    rows = zip(thread_of.tolist(), opens.tolist(), times.tolist(), authors.tolist(), texts, strict=True)
    for number, (thread, is_opening, at, author, text) in enumerate(rows):
        title = titles[thread] if is_opening else ""
        yield forum_post(board.name, f"{day}-{thread}", f"{day}-{number}", at, author, title, f"{text}.")


def forum_post(board: str, thread: str, post: str, at: float, author: int, title: str, text: str) -> Post:
    url = f"https://forum.example/{board}/{thread}#{post}"
    return Post(post, board, at, text, title, thread, f"user{author}", url)


def _write(
    random: np.random.Generator,
    board: Board,
    subjects: NDArray[np.object_],
    lengths: NDArray[np.int_],
    subject_share: float,
) -> list[str]:
    """One text for each row of `subjects`."""
    text_of = np.repeat(np.arange(len(lengths)), lengths)
    words = random.choice(_word_table(), len(text_of))
    draw = random.random(len(words))
    own, jargon = draw < subject_share, draw > 1 - JARGON_SHARE
    words[own] = subjects[text_of[own], random.integers(SUBJECT_WORDS, size=own.sum())]
    words[jargon] = random.choice(np.array(board.jargon.split(), object), jargon.sum())
    listed = words.tolist()
    return [" ".join(listed[start:end]).capitalize() for start, end in pairwise([0, *np.cumsum(lengths)])]


def _made_up(random: np.random.Generator, words: int, syllables: int) -> NDArray[np.object_]:
    return np.array(["".join(word) + "k" for word in random.choice(SYLLABLES, (words, syllables))], object)


@cache
def _word_table() -> NDArray[np.object_]:
    pairs = zip(*word_frequencies("en"), strict=True)
    known = [(word, share) for word, share in pairs if word.isalpha() and not word.startswith(UNPRINTABLE)]
    words = np.array([word for word, _ in known], object)
    words[REAL_WORDS:] = _made_up(np.random.default_rng(0), len(words) - REAL_WORDS, syllables=3)
    return np.repeat(words, [round(share * TABLE_SIZE) for _, share in known])

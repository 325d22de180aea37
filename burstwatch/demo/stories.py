"""The demo's forum: the stories of stories.toml, planted in the chatter."""

import heapq
import math
import random
from collections.abc import Iterator
from importlib.resources import files
from itertools import cycle, islice

import msgspec

from burstwatch.demo.chatter import by_time, chatter, forum_post
from detection.records import DAY, HOUR, Post

HISTORY_DAYS = 28
# Above the numbers of the chatter's authors, so that a story is told by people who seldom post.
AUTHORS = range(10_000, 100_000)


class Wave(msgspec.Struct, forbid_unknown_fields=True):
    """A part of a story. Its threads open evenly over `hours`, from `hour` after the present."""

    board: str
    hour: float
    hours: float
    # The title and text of each opening post.
    threads: list[tuple[str, str]]
    replies: list[str]
    replies_per_thread: int
    # How long the replies keep coming, if that is longer than usual.
    reply_hours: float = 0
    # A few fans can carry a story. They become its community.
    authors: int = len(AUTHORS)


def forum(present: float, end: float = math.inf, *, posts_a_day: int = 1000, seed: int = 0) -> Iterator[Post]:
    """Four weeks of history up to `present`, when an outage begins, and what follows until `end`."""
    told = [post for posts in stories(present, seed).values() for post in posts if post.created_at < end]
    background = chatter(present - HISTORY_DAYS * DAY, end, posts_a_day=posts_a_day, seed=seed)
    return heapq.merge(background, sorted(told, key=by_time), key=by_time)


def stories(present: float, seed: int = 0) -> dict[str, list[Post]]:
    """The posts of each story. Their ids begin with its name."""
    script = files(__package__).joinpath("stories.toml").read_bytes()
    return {
        name: [
            post for part, wave in enumerate(waves) for post in _tell(f"{name}-{part}", wave, present, seed)
        ]
        for name, waves in msgspec.toml.decode(script, type=dict[str, list[Wave]]).items()
    }


def _tell(name: str, wave: Wave, present: float, seed: int) -> Iterator[Post]:
    chance = random.Random(f"{seed} {name}")
    authors = AUTHORS[: wave.authors]
    pause = wave.hours * HOUR / len(wave.threads)
    reply_seconds = wave.reply_hours * HOUR or 6 * min(pause, HOUR)
    for number, (title, text) in enumerate(wave.threads):
        thread = f"{name}-{number}"
        opened_at = round(present + wave.hour * HOUR + (number + chance.random() / 2) * pause)
        yield forum_post(wave.board, thread, thread, opened_at, chance.choice(authors), title, text)
        count = chance.randint(wave.replies_per_thread // 2, wave.replies_per_thread)
        replies = cycle(chance.sample(wave.replies, len(wave.replies)))
        for place, reply in enumerate(islice(replies, count)):
            at = opened_at + math.ceil(chance.random() * reply_seconds)
            yield forum_post(wave.board, thread, f"{thread}-{place}", at, chance.choice(authors), "", reply)

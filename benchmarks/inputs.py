"""Generated boards of several shapes. Stories are planted in them, so that topics cost too."""

import random
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from burstwatch.demo.chatter import BOARDS, REPLIES_PER_THREAD, SYLLABLES, chatter
from detection.messages import utc
from detection.records import DAY, Post
from detection.text.frequencies import word_frequencies
from streams.files import ReadOptions, read_batches

START = 12_000 * DAY
STORY_THREADS = 5
FEATURES = "The login", "The search", "The upload", "The checkout", "The widget", "The backup"
FAULTS = "is too slow", "fails for me", "keeps freezing", "shows an error", "is hard to find"


class Input(NamedTuple):
    name: str
    path: Path
    posts: int


def forum(
    boards: int, posts_a_board_day: int, start: float = START, posts_a_story: int = 1000
) -> Iterator[Post]:
    """Endless comments of about 30 words."""
    named = [BOARDS[number % len(BOARDS)]._replace(name=f"b{number}", size=1) for number in range(boards)]
    posts = chatter(start, posts_a_day=boards * posts_a_board_day, boards=named)
    return _with_stories(posts, chance=(1 + REPLIES_PER_THREAD) / posts_a_story)


def _with_stories(posts: Iterable[Post], chance: float, threads: int = STORY_THREADS) -> Iterator[Post]:
    """Now and then, a board's next few threads share the words of a story."""
    rng = random.Random(0)
    to_tell: defaultdict[str, list[str]] = defaultdict(list)
    for post in posts:
        if post.title:
            if not to_tell[post.board] and rng.random() < chance:
                to_tell[post.board] = [_story_words(rng)] * threads
            if to_tell[post.board]:
                post.title += f" {to_tell[post.board].pop()}"
        yield post


def _story_words(rng: random.Random) -> str:
    return " ".join("".join(rng.choices(SYLLABLES, k=4)) for _ in range(3))


def long_html() -> Iterator[Post]:
    """Quiet support forums, with quotes, links and code around twice as many words."""
    earlier = deque([""] * 1000, 1000)
    for post in forum(5, 30):
        earlier.append(post.text)
        post.text = (
            f'<aside class="quote" data-username="{post.author}"><blockquote><p>{earlier[-2]}</p>'
            f'</blockquote></aside>\n<p>{post.text} <a href="{post.url}" rel="nofollow">Here</a>.</p>\n'
            f"<pre><code>{earlier[1]}</code></pre>\n<p>{earlier[0]}</p>"
        )
        yield post


def chinese() -> Iterator[Post]:
    """Busy boards. A common word becomes the Chinese one of the same rank, and a made-up one a rare word."""
    ranks = {word: rank for rank, word in enumerate(word_frequencies("en")[0][:1000])}
    words = ["，", *(word for word in word_frequencies("zh")[0] if not word.isascii())]

    @cache
    def translated(word: str) -> str:
        return words[ranks.get(word, len(ranks) + zlib.crc32(word.encode()) % (len(words) - len(ranks)))]

    quoted = ""
    for number, post in enumerate(forum(2, 3000)):
        post.title, text = (
            "".join(map(translated, text.lower().split())) for text in (post.title, post.text)
        )
        post.text = text if number % 3 else f"<blockquote>{quoted}</blockquote>\n{text}"
        quoted = text
        yield post


def titles() -> Iterator[Post]:
    """Links on a news board: each opens a thread, and has no text."""
    for post in forum(4, 1000):
        yield replace(post, title=_first_words(post, 7), text=post.url, thread_id=post.id)


def reviews() -> Iterator[Post]:
    """Apps in a store: no threads, a new author for each post, and a complaint in every fifth."""
    rng = random.Random(0)
    for number, post in enumerate(forum(10, 200)):
        complaint = "" if number % 5 else f"{rng.choice(FEATURES)} {rng.choice(FAULTS)}. "
        text = complaint + _first_words(post, 20)
        yield replace(post, title="", text=text, thread_id="", author=f"user{number}")


def chat() -> Iterator[Post]:
    """Channels without threads, where a few people write short lines."""
    lines = (replace(post, title=_first_words(post, 12)) for post in forum(5, 500))
    # Without threads, it takes more people to make a topic.
    for post in _with_stories(lines, chance=1 / 1000, threads=4 * STORY_THREADS):
        yield replace(post, title="", text=post.title, thread_id="")


def _first_words(post: Post, words: int) -> str:
    """A title stays whole, since it may hold a planted story."""
    return post.title or " ".join(post.text.split()[:words])


SHAPES: dict[str, Callable[[], Iterator[Post]]] = {
    "comments": lambda: forum(40, 100),
    "Chinese": chinese,
    "long HTML": long_html,
    "titles only": titles,
    "reviews": reviews,
    "chat": chat,
}


def running_stories(stories: int, start: float) -> Iterator[Post]:
    """A day of one board, on which each of so many stories gets a new thread every half hour."""
    rng = random.Random(1)
    subjects = [_story_words(rng) for _ in range(stories)]
    posts = stories * 48
    for number, post in enumerate(islice(forum(1, 1000, start), posts)):
        at, title = start + number * DAY // posts, subjects[number % stories]
        yield replace(post, created_at=at, title=title, thread_id=post.id, author=f"user{number}")


def until(end: float, posts: Iterator[Post]) -> Iterator[Post]:
    return takewhile(lambda post: post.created_at < end, posts)


def repeated(path: Path, at_least: int) -> Iterator[Post]:
    """The posts of a file. If they are too few, each also appears on further boards."""
    batches = read_batches([str(path)], ReadOptions())
    posts = [record for batch in batches for record in batch.records if isinstance(record, Post)]
    copies = max(1, round(at_least / len(posts)))
    for post in posts:
        yield from (replace(post, board=f"{post.board}-{copy}") for copy in range(copies))


def written(name: str, posts: Iterable[Post], limit: int | None = None) -> Input:
    """As JSON lines with ISO dates, in the current folder."""
    path = next(path for number in count() if not (path := Path(f"posts-{number}.jsonl")).exists())
    encode, total = msgspec.json.Encoder().encode, 0
    with path.open("wb") as file:
        for post in islice(posts, limit):
            file.write(encode(replace(post, created_at=utc(post.created_at))) + b"\n")
            total += 1
    return Input(name, path, total)

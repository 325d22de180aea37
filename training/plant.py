"""Plants the drills of training/drills in a real board, as one more labelled set for `burstwatch fit`.

    python -m training.plant FOLDER POSTS...

Real boards have too few breaches, wrong charges and sudden outages to teach the judge their shape. The set is
`partial`: only the planted posts are labelled. It is for fitting, and its figures are no evidence.
"""

import gzip
import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle
from operator import attrgetter
from pathlib import Path

import msgspec
from msgspec.structs import replace

from burstwatch.fitting.sets import SUFFIX, Story, Truth
from detection.records import DAY, HOUR, Post
from streams.codec import encode_record
from streams.files import ReadOptions, read_batches
from training.drills import Drill, read_drills

FITTED = Path(__file__).with_name("drills") / "fitted"
# Far enough apart to leave the board's usual peaks as they are, and at ever another hour.
FIRST, EVERY = 60 * DAY, 14 * DAY + 5 * HOUR


def planted(drill: Drill, name: str, board: str, start: float) -> list[Post]:
    return [
        replace(
            post,
            id=f"{name}-{post.id}",
            board=board,
            created_at=start + post.created_at,
            thread_id=post.thread_id and f"{name}-{post.thread_id}",
            author=f"{name}-{post.author}",
        )
        for post in drill.posts
    ]


def plant(drills: Iterator[Drill], source: Path, folder: Path) -> None:
    posts = [post for batch in read_batches([str(source)], ReadOptions()) for post in batch.records]
    board, since, until = posts[0].board, posts[0].created_at, posts[-1].created_at
    stories = []
    for number, drill in zip(range(int((until - since - FIRST) // EVERY)), drills, strict=False):
        its = planted(drill, f"drill{number}", board, since + FIRST + number * EVERY)
        kind = "emergency" if drill.alerts else "general"
        stories.append(Story(board=board, type=kind, major=False, posts=[post.id for post in its]))
        posts += its
    name = f"{source.name.partition('.')[0]}-drills"
    with gzip.open(folder / f"{name}.jsonl.gz", "wb", 1) as file:
        file.writelines(encode_record(post) + b"\n" for post in sorted(posts, key=attrgetter("created_at")))
    since, until = datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC)
    truth = Truth(stories=stories, since=since, until=until, partial=True)
    (folder / f"{name}{SUFFIX}").write_bytes(msgspec.json.encode(truth))


def main(folder: Path, *sources: Path) -> None:
    """Each board takes as many drills as it has room for, and the next one goes on from there."""
    drills = [drill for path in sorted(FITTED.glob("*.txt")) for drill in read_drills(path)]
    waiting = cycle(drill for drill in drills if drill.language == "en")
    folder.mkdir(parents=True, exist_ok=True)
    for source in sources:
        plant(waiting, source, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

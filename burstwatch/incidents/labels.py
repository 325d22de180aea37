"""What people decided, as labelled sets for `burstwatch fit`: one for each board, with its stored posts."""

import gzip
import os
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from msgspec import json

from burstwatch.fitting.sets import SUFFIX, Story, Truth
from burstwatch.writing import writing
from detection.errors import BurstwatchError
from detection.incidents.life import verdict
from detection.messages import Event, utc
from detection.records import DAY, Post
from detection.storage.journal import Journal, posts_in_order
from state.boards import read_archive, read_parts
from state.events import events_between
from state.store import Store
from streams.codec import encode_record
from streams.formats.names import digest

# A candidate belongs to a story only if it has this many of its posts.
LEAST_POSTS = 2


async def export_labels(store: Store, folder: Path) -> AsyncIterator[str]:
    """Yields a line on each board."""
    decided: defaultdict[str, list[Event]] = defaultdict(list)
    for event in await events_between(store, utc(0), utc(time.time() + DAY), only_incidents=True):
        if event.incident and verdict(event.incident) is not None:
            decided[event.board].append(event)
    if not decided:
        raise BurstwatchError("nobody has acknowledged, resolved or dismissed an incident yet")
    for board, events in sorted(decided.items()):
        posts = await _stored_posts(store, board)
        stories = _stories(events, {post.id for post in posts})
        if lost := len(events) - len(stories):
            yield f"{board}: left out {lost:,}, whose posts are past the retention"
        if stories:
            name = _file_name(board)
            _write(folder / name, posts, stories)
            real = sum(story.type == "emergency" for story in stories)
            yield f"{board}: {real:,} real and {len(stories) - real:,} dismissed, in {folder / name}{SUFFIX}"


def _file_name(board: str) -> str:
    """The hash keeps apart boards whose names differ only in what a file's name leaves out."""
    slug = re.sub(r"[^a-z0-9]+", "-", board.lower()).strip("-")[:60]
    return f"{slug}-{digest(board)[:6]}".lstrip("-")


async def _stored_posts(store: Store, board: str) -> list[Post]:
    # The recent posts are read first, since a checkpoint may move them to the older ones meanwhile.
    recent = Journal(board, await read_parts(store, board, "recent")).records()
    archive, _ = await read_archive(store, board)
    records = chain(recent, *posts_in_order(board, archive))
    # Of a forgotten author's post only the id is left.
    posts = {post.id: post for post in records if isinstance(post, Post) and (post.text or post.title)}
    return sorted(posts.values(), key=lambda post: post.created_at)


def _stories(events: Sequence[Event], stored: set[str]) -> list[Story]:
    """A false alarm may still be worth a topic, so it becomes a general story that is not required."""
    stories = []
    for event in events:
        assert event.incident
        ids = dict.fromkeys([*event.incident.post_ids, *(post.post_id for post in event.evidence)])
        posts: list[str | int] = [post_id for post_id in ids if post_id in stored]
        if len(posts) >= LEAST_POSTS:
            is_real = bool(verdict(event.incident))
            stories.append(
                Story(
                    board=event.board,
                    type="emergency" if is_real else "general",
                    required=is_real,
                    posts=posts,
                )
            )
    return stories


def _write(stem: Path, posts: Sequence[Post], stories: list[Story]) -> None:
    since, until = utc(posts[0].created_at), utc(posts[-1].created_at + 1)
    with _private(Path(f"{stem}.jsonl.gz")) as file, gzip.open(file, "wb", compresslevel=3) as lines:
        lines.writelines(encode_record(post) + b"\n" for post in posts)
    with _private(Path(f"{stem}{SUFFIX}")) as file:
        file.write(json.format(json.encode(Truth(stories=stories, since=since, until=until, partial=True))))


@contextmanager
def _private(path: Path) -> Iterator[BinaryIO]:
    """Like the state file, since the board may be a private one."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file

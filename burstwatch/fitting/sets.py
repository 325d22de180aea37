"""Labelled sets: a file of posts, and beside it NAME.truth.json with their stories. See docs/fitting.md."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from detection.errors import BurstwatchError
from detection.messages import EventType
from detection.records import DAY, HOUR, Post
from streams.files import ReadOptions, read_batches

SUFFIX = ".truth.json"
NO_STORY, UNJUDGED = -1, -2

Moment = Annotated[datetime, Meta(tz=True)]
_MARKUP = re.compile(r"(?s)<blockquote.*?</blockquote>|<[^<>]*>")


class Story(Struct, kw_only=True):
    board: str
    type: EventType
    # Missing an optional story is not wrong, and only a major emergency has to be alerted.
    required: bool = True
    major: bool | None = True
    posts: list[str | int] = []
    threads: list[str | int] = []
    # A regular expression. Untitled posts of the story's days that match it belong to the story too.
    pattern: str = ""
    # Stories with the same saga are turns of one affair.
    saga: str | None = None

    @property
    def is_major_emergency(self) -> bool:
        return self.type == "emergency" and self.required and bool(self.major)


class Truth(Struct, kw_only=True):
    stories: list[Story]
    # The period in which the labels are complete.
    since: Moment = field(name="from")
    until: Moment
    file: str | None = None
    # Threads that are always busy, of which a topic is neither right nor wrong.
    standing: list[str | int] = []
    # Only the stories' own posts are labelled, so nothing else is known to be noise.
    partial: bool = False


class LabelledSet(Struct):
    path: Path
    posts_file: Path
    truth: Truth

    @property
    def name(self) -> str:
        return self.path.name.removesuffix(SUFFIX)

    @property
    def has_calm_stories(self) -> bool:
        """Otherwise only its incidents are labelled, and nothing says that a calm topic is wrong."""
        return not self.truth.partial and any(story.type != "emergency" for story in self.truth.stories)

    def covers(self, at: float) -> bool:
        return self.truth.since.timestamp() <= at < self.truth.until.timestamp()

    def read_posts(self) -> list[Post]:
        posts = []
        for batch in read_batches([str(self.posts_file)], ReadOptions()):
            if batch.dead_letters:
                letter = batch.dead_letters[0]
                raise BurstwatchError(f"{letter.source}, {letter.position}: {letter.reason}")
            posts += [record for record in batch.records if isinstance(record, Post)]
        if not any(self.covers(post.created_at) for post in posts):
            raise BurstwatchError(f"{self.path}: {self.posts_file} has no post between `from` and `until`")
        return posts


def find_sets(folders: Iterable[Path]) -> list[LabelledSet]:
    truths: dict[Path, Truth] = {}
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if not (paths := sorted(folder.glob(f"*{SUFFIX}"))):
            raise BurstwatchError(f"{folder} has no file NAME{SUFFIX}")
        truths |= {path: _read_truth(path) for path in paths}
    files = {
        path: (path.parent / (truth.file or path.name.replace(SUFFIX, ".jsonl.gz"))).resolve()
        for path, truth in truths.items()
    }
    # More labels for the posts of another set need not lie beside them.
    by_name = {file.name: file for file in files.values() if file.exists()}
    for path, file in files.items():
        if file.name not in by_name:
            raise BurstwatchError(f"{path}: its posts are not in {file}; name them with the field `file`")
    return [
        LabelledSet(path, file if file.exists() else by_name[file.name], truths[path])
        for path, file in files.items()
    ]


def _read_truth(path: Path) -> Truth:
    try:
        truth = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Truth)
        for story in truth.stories:
            re.compile(story.pattern)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BurstwatchError(f"{path}: {error}") from None
    except re.error as error:
        raise BurstwatchError(f"{path}: the pattern {error.pattern!r} is not valid: {error}") from None
    if truth.since >= truth.until:
        raise BurstwatchError(f"{path}: `from` must be before `until`")
    return truth


class Membership:
    """Which stories each post of a set belongs to. Stories go by their place in the truth."""

    def __init__(self, labelled: LabelledSet, posts: Sequence[Post]) -> None:
        self.stories, self._is_partial = labelled.truth.stories, labelled.truth.partial
        self._of_post: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        standing = set(map(str, labelled.truth.standing))
        self._standing = {(post.board, post.id) for post in posts if post.thread_id in standing}
        by_id = {(post.board, post.id): post for post in posts}
        by_thread = defaultdict(list)
        for post in posts:
            by_thread[post.board, post.thread_id or post.id].append(post)
        own = [
            [by_id[key] for id in story.posts if (key := (story.board, str(id))) in by_id]
            or [post for id in story.threads for post in by_thread[story.board, str(id)]]
            for story in self.stories
        ]
        if own and not any(own):
            raise BurstwatchError(
                f"{labelled.path}: no story names a board and a post of {labelled.posts_file}"
            )
        named = {(post.board, post.id) for its in own for post in its}
        comments = [post for post in posts if not post.title and (post.board, post.id) not in named]
        # The times of each story's posts.
        self.times: list[list[float]] = []
        for number, (story, its) in enumerate(zip(self.stories, own, strict=True)):
            start = min((post.created_at for post in its), default=0.0)
            if story.pattern and not story.posts and its:
                last_opened = max(
                    by_thread[post.board, post.thread_id or post.id][0].created_at for post in its
                )
                its = its + _matching(story, comments, start - HOUR, last_opened + DAY)
            for post in its:
                self._of_post[post.board, post.id].append(number)
            self.times.append(sorted(post.created_at for post in its if post.created_at >= start))

    def story_of(self, board: str, ids: Sequence[str]) -> int:
        """The story with two of the posts and at least half, or else UNJUDGED or NO_STORY."""
        found = [self._of_post.get((board, id), []) for id in ids]
        sagas = Counter(saga for stories in found for saga in dict.fromkeys(map(self._saga, stories)))
        for saga, count in sagas.most_common(1):
            if count >= max(2, len(ids) / 2):
                votes = Counter(story for stories in found for story in stories if self._saga(story) == saga)
                return max(votes, key=lambda story: (votes[story], self.times[story][0]))
        is_standing = 2 * sum((board, id) in self._standing for id in ids) > len(ids)
        return UNJUDGED if is_standing or self._is_partial else NO_STORY

    def deadline(self, story: int) -> float:
        """The last time at which a report is early: an hour after the story's third post, or its tenth."""
        return max(self.times[story][:3][-1] + HOUR, self.times[story][:10][-1])

    def _saga(self, story: int) -> str | int:
        return self.stories[story].saga or story


def _matching(story: Story, comments: list[Post], since: float, until: float) -> list[Post]:
    first = bisect_left(comments, since, key=lambda post: post.created_at)
    end = bisect_right(comments, until, key=lambda post: post.created_at)
    matches = re.compile(story.pattern, re.IGNORECASE).search
    return [
        post
        for post in comments[first:end]
        if post.board == story.board and matches(_MARKUP.sub(" ", post.text))
    ]

"""Fits the reader: one logistic regression for each score, on single labelled posts."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np
import wordfreq
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from burstwatch.fitting.candidates import in_batches
from burstwatch.fitting.sets import LabelledSet
from detection.errors import BurstwatchError
from detection.records import Post
from detection.text import Splitter, pack
from detection.text.frequencies import word_frequencies
from detection.text.reader import (
    FEATURES_OF_A_WORD,
    LETTERS,
    SCORES,
    SLOTS,
    UNUSED,
    WEIGHT_STEP,
    Reader,
    features_of,
)

NO_LETTER = "x"
# The labelled posts were picked as hard cases, so they are not typical. One unlabelled post in so many is
# added as a negative example of the rare scores. It teaches nothing about the common scores.
_UNLABELLED_ONE_IN, _RARE = 40, "OCKFAE"
_RANDOM_POSTS, _RANDOM_ENGLISH_POSTS = 1000, 10_000
_LEAST_USES = 3
_STRENGTH, _ITERATIONS = 0.6, 40
# Features are scaled by how well they alone tell the classes apart (Wang and Manning 2012).
_SMOOTHING, _LEAST_SCALE = 20.0, 0.3
_LINE = re.compile(f"([{''.join(LETTERS.values())}{NO_LETTER}]+) *\t(.+)")


class Examples(NamedTuple):
    # A sparse matrix of posts and slots.
    features: Any
    # For each post and score: 1, 0, or NaN if unknown.
    labels: NDArray[np.float32]


def labels_file(folder: Path, labelled: LabelledSet) -> Path:
    return folder / f"{labelled.posts_file.name.partition('.')[0]}.tsv"


def real_examples(labelled: LabelledSet, folder: Path) -> Examples:
    """Each line of the set's file of labels is letters, a tab and a post's id."""
    path = labels_file(folder, labelled)
    letters: dict[str, str] = {}
    for its, id in _lines(path):
        if set(letters.setdefault(id, its)) != set(its):
            raise BurstwatchError(f"{path}: the post {id!r} is labelled both {letters[id]} and {its}")
    if not letters:
        raise BurstwatchError(f"{path} has no labels")
    posts = labelled.read_posts()
    if unknown := letters.keys() - {post.id for post in posts}:
        raise BurstwatchError(f"{path}: {labelled.posts_file} has no post {min(unknown)!r}")
    posts = [
        post for place, post in enumerate(posts) if post.id in letters or place % _UNLABELLED_ONE_IN == 0
    ]
    return _examples(posts, [letters.get(post.id) for post in posts])


def invented_examples(folder: Path) -> Examples:
    """Each line of the folder's files is letters, a tab and a text."""
    lines = [line for path in sorted(folder.glob("*.tsv")) for line in _lines(path)]
    if not lines:
        raise BurstwatchError(f"{folder} has no examples in files NAME.tsv")
    lines += [(NO_LETTER, text) for text in _random_words()]
    posts = [Post("", "", 0.0, text) for _, text in lines]
    return _examples(posts, [letters for letters, _ in lines])


def _random_words() -> Iterator[str]:
    """Negative examples. Most invented posts are trouble, so a language's common words would seem so too.

    Nonsense is there for the same reason: the reader takes an unknown name or jargon for its pieces.
    """
    random = Random(0)
    for language in sorted(wordfreq.available_languages("small")):
        words, shares = word_frequencies(language)
        totals, space = list(accumulate(shares)), "" if language in ("ja", "zh") else " "
        for number in range(_RANDOM_ENGLISH_POSTS if language == "en" else _RANDOM_POSTS):
            text = random.choices(words, cum_weights=totals, k=random.randint(3, 30))
            if language == "en" and number % 2:
                text = [_nonsense(random) if random.random() < 0.6 else word for word in text]
            yield space.join(text)


def _nonsense(random: Random) -> str:
    letters = (
        random.choice("aeiou" if place % 2 else "bcdfghklmnprstvz") for place in range(random.randint(4, 9))
    )
    return "".join(letters)


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise BurstwatchError(f"cannot read {path} as UTF-8: {error}") from None
    for number, line in enumerate(map(str.strip, lines), 1):
        if found := _LINE.fullmatch(line):
            yield found[1], found[2].strip()
        elif line:
            known = "".join(LETTERS.values()) + NO_LETTER
            raise BurstwatchError(
                f"{path}, line {number}: expected letters out of {known}, a tab and a post, not {line[:40]!r}"
            )


def _examples(posts: list[Post], letters: list[str | None]) -> Examples:
    splitter, parts = Splitter(), []
    for some in in_batches(posts):
        batch = splitter.split(pack(some))
        slots, values = features_of(batch.posts, batch.occurrences, batch.words, batch.prose)
        rows, places = values.nonzero()
        cells = rows.repeat(FEATURES_OF_A_WORD), slots[rows, places].ravel()
        parts.append(
            sparse.csr_array((values[rows, places].repeat(FEATURES_OF_A_WORD), cells), (len(some), SLOTS))
        )
    unlabelled = [0 if letter in _RARE else np.nan for letter in LETTERS.values()]
    labels = [[letter in its for letter in LETTERS.values()] if its else unlabelled for its in letters]
    return Examples(sparse.vstack(parts, "csr"), np.array(labels, np.float32))


def fit_reader(examples: Sequence[Examples]) -> Reader:
    features = sparse.vstack([its.features for its in examples], "csr")
    labels = np.vstack([its.labels for its in examples])
    columns = np.flatnonzero(np.bincount(features.indices, minlength=SLOTS) >= _LEAST_USES)
    if not len(columns):
        raise BurstwatchError(f"the labelled posts are too few: no word is in {_LEAST_USES} of them")
    columns = columns[columns != UNUSED]
    features = features[:, columns]
    weights, biases = np.zeros((SLOTS, SCORES)), np.zeros(SCORES, np.float32)
    for score, (name, letter) in enumerate(LETTERS.items()):
        is_known = ~np.isnan(labels[:, score])
        rows, wanted = features[is_known], labels[is_known, score] > 0
        if wanted.all() or not wanted.any():
            raise BurstwatchError(f"the score `{name}` needs posts with and without the letter {letter}")
        scales = _scales(rows, wanted)
        rows.data *= scales[rows.indices]
        # It is stopped early on purpose, since a nested fit needs sixteen readers.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=_STRENGTH, max_iter=_ITERATIONS).fit(rows, wanted)
        weights[columns, score], biases[score] = model.coef_[0] * scales, model.intercept_[0]
    return Reader(np.clip(np.rint(weights / WEIGHT_STEP), -127, 127).astype(np.int8), biases)


def _scales(rows: Any, wanted: NDArray[np.bool_]) -> NDArray[np.float32]:
    share = wanted.mean()
    among, others = (np.bincount(rows[part].indices, minlength=rows.shape[1]) for part in (wanted, ~wanted))
    ratios = (among / share + _SMOOTHING) / (others / (1 - share) + _SMOOTHING)
    return np.array(np.abs(np.log(ratios)) + _LEAST_SCALE, np.float32)

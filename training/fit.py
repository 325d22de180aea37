"""Fits the distress weights, and rewrites their file.

Usage: python -m training.fit POSTS...

Trouble and its look-alikes come from the model-written text in this folder. The files of real posts show how
people talk when nothing is wrong, which no such text does: they argue, deny and complain all day.
"""

import random
import sys
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cache
from itertools import pairwise
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from detection.records import Post
from detection.text import Splitter, pack
from detection.text.distress import GRAVE, PADDING, UNITS_READ, alone, kind_token
from detection.text.frequencies import word_frequencies
from detection.text.lexicon import units_of
from detection.text.vocabulary import Kind
from streams.files import ReadOptions, read_batches
from training.drills import Drill, read_drills

FOLDER = Path(__file__).parent
WEIGHTS = FOLDER.parent / "detection" / "text" / "distress.tsv"
# A kind stands for many phrases, so its weight is held back less than a word's.
KIND_SCALE = 1.5
LEAST_WEIGHT = 0.15
# A token of one or two samples says what they are about, not how trouble sounds.
LEAST_SAMPLES = 3
ORDINARY_WEIGHT, FALSE_ALARM_WEIGHT, TALK_WEIGHT = 0.5, 2.0, 0.04
TALK_POSTS = 20_000
COMMON_WORDS = 3000
LANGUAGES = "en", "zh"

_splitter = cache(Splitter)


class Sample(NamedTuple):
    """The features of the posts of one drill, of one real board, or of one post."""

    posts: list[dict[str, float]]
    is_trouble: bool
    weight: float = 1.0


def _lines(name: str) -> list[list[str]]:
    return [line.split("|") for line in (FOLDER / name).read_text(encoding="utf-8").splitlines()]


def fit_both(drills: Iterable[Drill], talk: list[Sample]) -> dict[str, complex]:
    # One account's rant is no incident, whatever its words.
    crowds = [
        _sample(drill.posts, drill.alerts > 0, 1.0 if drill.alerts else FALSE_ALARM_WEIGHT)
        for drill in drills
        if drill.language in LANGUAGES and len({post.author for post in drill.posts}) > 3
    ]
    titles = [_sample([Post("", "", 0.0, "", title)], label == "1") for label, title in _lines("titles.txt")]
    ordinary = [
        _sample([Post("", "", 0.0, text, title)], False, ORDINARY_WEIGHT)
        for title, text in _lines("ordinary.txt")
    ]
    incidents = [crowd for crowd in crowds if crowd.is_trouble]
    look_alikes = [crowd for crowd in crowds if not crowd.is_trouble]
    news = fit(titles + ordinary, [sample._replace(weight=ORDINARY_WEIGHT) for sample in look_alikes])
    # A board's own trouble words are grave, and the look-alikes would turn that against them.
    witness = fit(incidents + ordinary, look_alikes, talk, unused={GRAVE})
    both = {token: complex(news.get(token, 0), witness.get(token, 0)) for token in news | witness}
    return {token: weight for token, weight in both.items() if abs(weight) >= LEAST_WEIGHT or _is_kind(token)}


def everyday_talk(path: str) -> Sample:
    """Random posts of a real board, cut down to common words so that its own subjects get no weight."""
    posts = [
        post
        for batch in read_batches([path], ReadOptions())
        for post in batch.records
        if isinstance(post, Post)
    ]
    common = {
        token
        for language in LANGUAGES
        for word in word_frequencies(language)[0][:COMMON_WORDS]
        for token in _tokens(word)
    }
    rows = [
        {token: value for token, value in features(post).items() if token in common or _is_kind(token)}
        for post in random.Random(0).sample(posts, min(len(posts), TALK_POSTS))
    ]
    return Sample(rows, False, TALK_WEIGHT)


def _sample(posts: list[Post], is_trouble: bool, weight: float = 1.0) -> Sample:
    return Sample(list(map(features, posts)), is_trouble, weight)


def features(post: Post) -> dict[str, float]:
    batch = _splitter().split(pack([post]))
    title, body, end = batch.posts[["title_start", "body_start", "head_end"]][0].item()
    texts = batch.prose[title:body], batch.prose[body:end]
    tokens = [token for text in texts for token in _tokens(text.tobytes().decode(errors="ignore"))]
    counts: Counter[str] = Counter(tokens)
    for phrase in batch.phrases[batch.mentions["phrase"][: batch.posts["end_mention"][0]]]:
        counts.update([kind_token(Kind(int(phrase["kind"]))), *[GRAVE] * int(phrase["is_grave"])])
    return {token: count / sqrt(len(tokens) + PADDING) for token, count in counts.items()}


def _tokens(text: str) -> list[str]:
    units = units_of(text)[:UNITS_READ]
    return units + [f"{a} {b}" for a, b in pairwise(units) if min(a, b) >= "\u3040" and a + b in text]


def fit(
    written: list[Sample],
    look_alikes: list[Sample],
    talk: Sequence[Sample] = (),
    unused: Set[str] = frozenset(),
) -> dict[str, float]:
    """Words and kinds of phrases together, and the kinds alone for languages whose words have no weights.

    Look-alikes were written to be full of listed phrases. Only the words around them tell them apart.
    """
    spread = Counter(token for sample in (*written, *look_alikes) for token in set().union(*sample.posts))
    tokens = {token for token, count in spread.items() if count >= LEAST_SAMPLES}
    kinds = _regress([*written, *talk], set(filter(_is_kind, tokens)))
    together = _regress([*written, *talk, *look_alikes], tokens - unused)
    return together | {alone(kind): weight for kind, weight in kinds.items()}


def _regress(samples: list[Sample], tokens: set[str]) -> dict[str, float]:
    scales = {token: KIND_SCALE if _is_kind(token) else 1.0 for token in tokens}
    rows = [
        {token: post[token] * scales[token] for token in post.keys() & tokens}
        for sample in samples
        for post in sample.posts
    ]
    of_row = [sample for sample in samples for _ in sample.posts]
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=4, max_iter=500)
    model.fit(
        vectorizer.fit_transform(rows),
        [sample.is_trouble for sample in of_row],
        [sample.weight for sample in of_row],
    )
    weights = zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    return {token: weight * scales[token] for token, weight in weights}


def _is_kind(token: str) -> bool:
    return token.startswith("<")


def write(weights: dict[str, complex]) -> None:
    lines = [f"{token}\t{weights[token].real:.2f}\t{weights[token].imag:.2f}\n" for token in sorted(weights)]
    WEIGHTS.write_text("".join(["token\tnews\twitness\n", *lines]), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    fitted = [drill for path in sorted(FOLDER.glob("drills/fitted-*.txt")) for drill in read_drills(path)]
    write(fit_both(fitted, list(map(everyday_talk, sys.argv[1:]))))

"""Fits the distress weights to the model-written text in this folder, and rewrites their file.

Usage: python -m training.fit
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from detection.records import Post
from detection.text import Splitter, pack
from detection.text.distress import GRAVE, PADDING, UNITS_READ, kind_token
from detection.text.lexicon import units_of
from detection.text.vocabulary import Kind
from training.drills import read_drills

FOLDER = Path(__file__).parent
WEIGHTS = FOLDER.parent / "detection" / "text" / "distress.tsv"
# A kind stands for many phrases, so its weight is held back less than a word's.
KIND_SCALE = 1.5
LEAST_WEIGHT = 0.15
# A token of one or two samples says what they are about, not how trouble sounds.
LEAST_SAMPLES = 3
ORDINARY_WEIGHT = 0.5


class Sample(NamedTuple):
    """The posts of one drill, or one post."""

    posts: list[Post]
    is_trouble: bool
    weight: float = 1.0


def _lines(name: str) -> list[list[str]]:
    return [line.split("|") for line in (FOLDER / name).read_text(encoding="utf-8").splitlines()]


def fit_both(drill_files: Iterable[Path]) -> dict[str, complex]:
    drills = [drill for path in drill_files for drill in read_drills(path) if drill.language in ("en", "zh")]
    # One account's rant is no incident, whatever its words.
    crowds = [
        Sample(drill.posts, drill.alerts > 0)
        for drill in drills
        if len({post.author for post in drill.posts}) > 3
    ]
    titles = [Sample([Post("", "", 0.0, "", title)], label == "1") for label, title in _lines("titles.txt")]
    ordinary = [
        Sample([Post("", "", 0.0, text, title)], False, ORDINARY_WEIGHT)
        for title, text in _lines("ordinary.txt")
    ]
    news, witness = fit(titles + ordinary), fit(crowds + ordinary)
    both = {token: complex(news.get(token, 0), witness.get(token, 0)) for token in news | witness}
    return {token: weight for token, weight in both.items() if abs(weight) >= LEAST_WEIGHT or token[0] == "<"}


def features(post: Post, splitter: Splitter) -> dict[str, float]:
    tokens = [token for text in (post.title, post.text) for token in _tokens(text)]
    counts: Counter[str] = Counter(tokens)
    batch = splitter.split(pack([post]))
    for phrase in batch.phrases[batch.mentions["phrase"][: batch.posts["end_mention"][0]]]:
        counts.update([kind_token(Kind(int(phrase["kind"]))), *[GRAVE] * int(phrase["is_grave"])])
    return {token: count * scale(token) / sqrt(len(tokens) + PADDING) for token, count in counts.items()}


def _tokens(text: str) -> list[str]:
    units = units_of(text)[:UNITS_READ]
    return units + [f"{a} {b}" for a, b in pairwise(units) if min(a, b) >= "\u3040" and a + b in text]


def scale(token: str) -> float:
    return KIND_SCALE if token.startswith("<") else 1.0


def fit(samples: list[Sample]) -> dict[str, float]:
    splitter = Splitter()
    groups = [[features(post, splitter) for post in sample.posts] for sample in samples]
    spread = Counter(token for group in groups for token in set().union(*group))
    rows = [
        {token: value for token, value in row.items() if spread[token] >= LEAST_SAMPLES}
        for group in groups
        for row in group
    ]
    of_row = [sample for sample in samples for _ in sample.posts]
    vectorizer = DictVectorizer()
    model = LogisticRegression(C=4, max_iter=500)
    model.fit(
        vectorizer.fit_transform(rows),
        [sample.is_trouble for sample in of_row],
        [sample.weight for sample in of_row],
    )
    return {
        token: weight * scale(token)
        for token, weight in zip(vectorizer.feature_names_, model.coef_[0], strict=True)
    }


def write(weights: dict[str, complex]) -> None:
    lines = [f"{token}\t{weights[token].real:.2f}\t{weights[token].imag:.2f}\n" for token in sorted(weights)]
    WEIGHTS.write_text("".join(["token\tnews\twitness\n", *lines]), encoding="utf-8")


if __name__ == "__main__":
    write(fit_both(sorted(FOLDER.glob("drills/fitted-*.txt"))))

"""Joins a topic's terms into the phrases that its posts write: "Cambridge Analytica", "shelter in place"."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from detection.kernel.ledger import PostText

MOST_PARTS = 3
# Within a phrase: a space or a hyphen, perhaps with a particle. In unspaced scripts, one character.
_JOINT = re.compile(r"[- ](?:\w{1,2}[- ])?|[\u3040-\u9fff]?")
_ENDING = re.compile(r"[a-z]{0,3}\b")

# Where a line has a term: start, end, and the term's rank.
Span = tuple[int, int, int]


class Term(NamedTuple):
    """A word or a phrase, with the rows of its words among the board's features."""

    features: tuple[int, ...]
    text: str
    score: float


def phrases(terms: list[Term], posts: list[PostText]) -> list[Term]:
    """A phrase takes the place of its strongest part, and is spelt as the post that is cited first has it."""
    titles = [post.title for post in posts if post.title]
    lines = titles + [post.excerpt for post in posts if post.excerpt]
    words = [term.text.lower() for term in terms]
    spans = [_spans(line, words) for line in lines]
    uses = Counter(rank for found in spans for _, _, rank in found)
    together: Counter[tuple[int, int]] = Counter()
    for place, (line, found) in enumerate(zip(lines, spans, strict=True)):
        for first, second in pairwise(found):
            if _JOINT.fullmatch(joint := line[first[1] : second[0]]):
                # A writer who hyphenates, or a title that leaves no space, needs no second witness.
                together[first[2], second[2]] += 2 if place < len(titles) and " " not in joint else 1
    links = {
        pair for pair, count in together.items() if count >= max(2, min(map(uses.__getitem__, pair)) / 2)
    }

    spellings: dict[tuple[int, ...], str] = {}
    counts: Counter[tuple[int, ...]] = Counter()
    for line, found in zip(lines, spans, strict=True):
        for run in _runs(line, found, links):
            ranks = tuple(rank for _, _, rank in run)
            spellings.setdefault(ranks, line[run[0][0] : run[-1][1]])
            counts[ranks] += len(ranks)
    kept, taken = dict(enumerate(terms)), set[int]()
    for ranks, _ in counts.most_common():
        if taken.isdisjoint(ranks):
            taken.update(ranks)
            strongest, *others = sorted(ranks)
            features = tuple(terms[rank].features[0] for rank in (strongest, *others))
            kept[strongest] = Term(features, spellings[ranks], terms[strongest].score)
            for rank in others:
                del kept[rank]
    return list(kept.values())


def _spans(line: str, words: list[str]) -> list[Span]:
    lowered = line.lower()
    # A few letters grow when lowered, and then places would not match.
    if len(lowered) != len(line):
        return []
    found = []
    for rank, word in enumerate(words):
        if word and (start := lowered.find(word)) >= 0:
            end = start + len(word)
            if "\u0e00" <= word[0] < "\uac00":
                found.append((start, end, rank))
            elif not lowered[start - 1 : start].isalnum() and (ending := _ENDING.match(lowered, end)):
                # "Login" is no form of "log", if it is a term itself.
                is_other_term = ending[0] and word + ending[0] in words
                found += [] if is_other_term else [(start, ending.end(), rank)]
    return sorted(found)


def _runs(line: str, spans: list[Span], links: set[tuple[int, int]]) -> Iterator[list[Span]]:
    """The stretches of linked terms. A longer one is a sentence, and is cut."""
    run = spans[:1]
    for span in spans[1:]:
        is_linked = (run[-1][2], span[2]) in links and _JOINT.fullmatch(line[run[-1][1] : span[0]])
        if is_linked and len(run) < MOST_PARTS:
            run.append(span)
            continue
        if len(run) > 1:
            yield run
        run = [span]
    if len(run) > 1:
        yield run

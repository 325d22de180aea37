"""Words a topic for people: its terms as whole phrases, and its headline."""

import re
from collections.abc import Container
from itertools import permutations

from detection.ledger import PostText
from detection.topics.tracked import Term

MAX_TERMS = 10
_HEADLINE_LENGTH = 140
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
# Two terms are a phrase if each stands beside the other in this share of its uses.
_TOGETHER = 0.6


def phrases(terms: list[Term], posts: list[PostText]) -> list[Term]:
    """Joins terms that these posts write side by side. The phrase takes the place of its stronger part."""
    text = "\n".join(f"{post.title}\n{post.excerpt}" for post in posts).lower()
    terms = list(terms)
    uses = {term.text: text.count(term.text.lower()) for term in terms}
    while joined := _best_pair([term for term in terms if uses[term.text] > 1], uses, text):
        first, second, phrase = joined
        stronger, weaker = sorted((first, second), key=terms.index)
        terms[terms.index(stronger)] = Term(stronger.key, phrase, stronger.score)
        terms.remove(weaker)
        uses[phrase] = text.count(phrase.lower())
    return terms[:MAX_TERMS]


def _best_pair(terms: list[Term], uses: dict[str, int], text: str) -> tuple[Term, Term, str] | None:
    for first, second in permutations(terms, 2):
        fewer, more = sorted((uses[first.text], uses[second.text]))
        if fewer >= _TOGETHER * more:
            phrase = _side_by_side(first.text, second.text)
            if text.count(phrase.lower()) >= max(2, _TOGETHER * more):
                return first, second, phrase
    return None


def _side_by_side(first: str, second: str) -> str:
    if first[-1] < "\u0e00" or second[0] < "\u0e00" or "\uac00" <= second[0] <= "\ud7af":
        return f"{first} {second}"
    # Unknown names in unspaced scripts are cut into overlapping pairs.
    return first + second.removeprefix(first[-1])


def headline(terms: list[Term], posts: list[PostText], favoured: Container[str] = ()) -> tuple[str, str]:
    """The title that says most of the terms or, if none says much, such a sentence; and who wrote it.

    The `favoured` titles count double.
    """
    words = [(term.text.lower(), term.score) for term in terms]

    def telling(line: tuple[str, str]) -> float:
        text = line[0].lower()
        said = sum(score for word, score in words if word in text) * (2 if line[0] in favoured else 1)
        return said / max(len(text) / _HEADLINE_LENGTH, 1)

    lines = [(post.title, post.author) for post in posts if post.title]
    if not any(map(telling, lines)):
        lines += [(sentence, post.author) for post in posts for sentence in _SENTENCE.findall(post.excerpt)]
    text, author = max(lines, key=telling, default=(plain_headline(terms), ""))
    text = " ".join(text.split())
    return (text if len(text) <= _HEADLINE_LENGTH else text[: _HEADLINE_LENGTH - 1].rstrip() + "…"), author


def plain_headline(terms: list[Term]) -> str:
    return ", ".join(term.text for term in terms[:5])

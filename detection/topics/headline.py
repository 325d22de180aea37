"""Chooses a topic's headline among the words of its posts."""

import re
from collections.abc import Container

from detection.kernel.ledger import PostText
from detection.messages import TopicTerm

_HEADLINE_LENGTH = 140
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def headline(terms: list[TopicTerm], posts: list[PostText], favoured: Container[str] = ()) -> tuple[str, str]:
    """The title that says most of the terms or, if none says much, such a sentence; and who wrote it.

    The `favoured` titles count double.
    """
    words = [(term.term.lower(), term.score) for term in terms]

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


def plain_headline(terms: list[TopicTerm]) -> str:
    return ", ".join(term.term for term in terms[:5])

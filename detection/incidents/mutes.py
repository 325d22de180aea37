"""Which topics a mute covers."""

import re
from fnmatch import fnmatchcase
from hashlib import blake2b
from typing import Protocol

from detection.messages import TopicTerm
from detection.records import Mute

# A muted word among a topic's weaker terms must not hide it.
MUTABLE_TERMS = 3
# A digit or a letter of the scripts from Latin to Sinhala, which have spaces. In Chinese, any part matches.
_IN_WORD = r"[0-9a-z\u00c0-\u0dff\u1e00-\u1fff]"


class Mutable(Protocol):
    topic_id: str
    board: str
    terms: list[TopicTerm]


def mute_id(mute: Mute) -> str:
    """The same for all mutes of the same topics."""
    target = mute.board, mute.term.casefold(), sorted(mute.topic_ids)
    return blake2b(repr(target).encode(), digest_size=6).hexdigest()


def covers(mute: Mute, topic: Mutable) -> bool:
    if not matches(topic.board, mute.board) or (mute.topic_ids and topic.topic_id not in mute.topic_ids):
        return False
    terms = "\n".join(term.term for term in topic.terms[:MUTABLE_TERMS])
    word = rf"(?<!{_IN_WORD}){re.escape(mute.term)}(?!{_IN_WORD})"
    return not mute.term or bool(re.search(word, terms, re.IGNORECASE))


def matches(board: str, *patterns: str) -> bool:
    return board in patterns or any(fnmatchcase(board.casefold(), name.casefold()) for name in patterns)

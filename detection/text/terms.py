"""Turns a post's words into its distinct terms and trouble phrases."""

import numpy as np
from numpy.typing import NDArray

from detection.compiled import inlined
from detection.keys import EMPTY_KEY, Key, extend
from detection.tables import NONE, Keyed, Row, Rows, Table, append, find, first_slot
from detection.text.vocabulary import ALWAYS, MAX_LANGUAGES
from detection.text.words import BREAK

# A distinct term of a post. `start` and `end` give one spelling of it in the prose.
TERM = np.dtype(
    [
        ("key", "u8"),
        ("prior", "f4"),
        ("start", "i4"),
        ("end", "i4"),
        ("in_title", "u2"),
        ("in_body", "u2"),
        ("in_head", "?"),
        ("is_soft", "?"),
    ]
)
# A trouble phrase in the title or the head of a post: its row in the phrase table.
MENTION = np.dtype([("phrase", "i4"), ("in_title", "?")])

# As many as stay in the processor's fastest cache.
_FEW_SLOTS = 2048


@inlined
def language_of(occurrences: Rows, first: int, end: int, words: Rows, votes: NDArray[np.int64]) -> int:
    """ALWAYS, with the bit of another language if that one's stop words are the commonest here."""
    usual = foreign = 0
    for at in range(first, end):
        stop_in = words[occurrences[at].word].stop_in
        usual += stop_in & ALWAYS & (occurrences[at].end - occurrences[at].start > 1)
        foreign += stop_in > ALWAYS
    if foreign <= usual:
        return ALWAYS
    votes[:] = 0
    for at in range(first, end):
        for language in range(1, MAX_LANGUAGES):
            votes[language] += words[occurrences[at].word].stop_in >> language & 1
    best = 0
    for language in range(1, MAX_LANGUAGES):
        if votes[language] > max(1, usual, votes[best]):
            best = language
    return ALWAYS | 1 << best


@inlined
def collect_terms(
    post: Row, occurrences: Rows, words: Rows, languages: int, terms: Table, seen: Rows, kept: Rows
) -> None:
    """Appends the post's distinct terms. `seen` indexes them; earlier posts' entries are stale."""
    post.first_term = terms.size[0]
    # Half of all words are stop words, so a branch on that would be guessed wrong all the time.
    count = 0
    for at in range(post.first_word, post.end_word):
        kept[count] = at
        count += not words[occurrences[at].word].stop_in & languages
    slots = _FEW_SLOTS if 4 * count < _FEW_SLOTS else len(seen)
    for place in range(count):
        occurrence = occurrences[kept[place]]
        word = words[occurrence.word]
        slot = first_slot(word.term, slots)
        while seen[slot] >= post.first_term and terms.rows[seen[slot]].key != word.term:
            slot = (slot + 1) & (slots - 1)
        if seen[slot] < post.first_term:
            seen[slot] = append(terms)
            term = terms.rows[seen[slot]]
            term.key, term.prior, term.start, term.end = (
                word.term,
                word.prior,
                occurrence.start,
                occurrence.end,
            )
            term.is_soft = word.is_soft
            term.in_title, term.in_body, term.in_head = 0, 0, occurrence.start < post.head_end
        if occurrence.start < post.body_start:
            terms.rows[seen[slot]].in_title += 1
        else:
            terms.rows[seen[slot]].in_body += 1
    post.end_term = terms.size[0]


@inlined
def find_phrases(
    post: Row, units: Rows, words: Rows, languages: int, phrases: Keyed, mentions: Table
) -> None:
    """Appends the longest listed phrase at each place. The words of a phrase start no other."""
    post.first_mention = mentions.size[0]
    start = post.first_unit
    while start < post.end_unit:
        if units[start] >= 0 and not words[units[start]].starts_phrase:
            start += 1
            continue
        key, longest, at, after = np.uint64(0), NONE, start, start + 1
        while units[at] != BREAK:
            key = key * np.uint64(31) + unit_key(units[at], words)
            phrase = find(phrases, key)
            if phrase == NONE:
                break
            at += 1
            if phrases.rows[phrase].languages & languages:
                longest, after = phrase, at
        if longest != NONE:
            mention = mentions.rows[append(mentions)]
            mention.phrase, mention.in_title = longest, start < post.body_unit
        start = after
    post.end_mention = mentions.size[0]


@inlined
def unit_key(unit: int, words: Rows) -> Key:
    return words[unit].term if unit >= 0 else extend(EMPTY_KEY, -unit)

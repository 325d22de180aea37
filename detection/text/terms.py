"""Turns a post's words into its distinct terms."""

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import inner
from detection.jit.tables import NONE, Row, Rows, Table, append, first_slot
from detection.text.vocabulary import ALWAYS, FIRST_VOTED, MAX_LANGUAGES

# A distinct term of a post. `start` and `end` give one spelling in the prose, and `word` its lexicon row.
TERM = np.dtype(
    [
        ("key", "u8"),
        ("prior", "f4"),
        ("word", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("in_title", "u2"),
        ("in_body", "u2"),
        ("in_head", "?"),
    ]
)

# As many as stay in the processor's fastest cache.
_FEW_SLOTS = 2048
# One function word that English lacks is enough. A post whose words are mostly not English needs a vote less.
_LEAST_VOTES = 3


@inner
def language_of(occurrences: Rows, first: int, end: int, words: Rows, votes: NDArray[np.int64]) -> int:
    """ALWAYS, with the bits of the languages that have the most function words here, if they have enough."""
    english = foreign = 0
    for at in range(first, end):
        word = words[occurrences[at].word]
        english, foreign = english + word.english, foreign + word.vote
    # The more English a post looks, the more votes it takes.
    if english >= 0:
        least = _LEAST_VOTES + 1 + english
    else:
        least = _LEAST_VOTES - (english <= -2 and -2 * english >= end - first)
    if foreign < least:
        return ALWAYS
    votes[:] = 0
    previous = NONE
    for at in range(first, end):
        word = words[occurrences[at].word]
        # A headline's "war" is no more German for being said again.
        if word.vote and occurrences[at].word != previous:
            previous = occurrences[at].word
            for language in range(FIRST_VOTED, MAX_LANGUAGES):
                votes[language] += word.vote * (word.stop_in >> language & 1)
    # A short post often cannot tell close languages apart, so all that tie apply.
    languages, most = ALWAYS, least
    for language in range(FIRST_VOTED, MAX_LANGUAGES):
        if votes[language] > most:
            languages, most = ALWAYS, votes[language]
        if votes[language] == most:
            languages |= 1 << language
    return languages


@inner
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
            term.word = occurrence.word
            term.in_title, term.in_body, term.in_head = 0, 0, occurrence.start < post.head_end
        if occurrence.start < post.body_start:
            terms.rows[seen[slot]].in_title += 1
        else:
            terms.rows[seen[slot]].in_body += 1
    post.end_term = terms.size[0]

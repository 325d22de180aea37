"""A board's own words for trouble, which make a post a report whatever the reader says."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.jit.tables import Rows
from detection.text.reader import BODY, REPORT, TITLE_ALONE, WHOLE

# As sure as the reader is of "the site is down".
_SURE = 0.9


class Phrase(NamedTuple):
    terms: NDArray[np.uint64]
    # Set in an unspaced script, where the words around a phrase change how it is cut.
    spelling: bytes


def mark_reports(posts: Rows, occurrences: Rows, words: Rows, prose: Rows, phrases: list[Phrase]) -> None:
    terms = words["term"][occurrences["word"]]
    for phrase in phrases:
        if phrase.spelling:
            starts = _starts(prose, np.frombuffer(phrase.spelling, np.uint8))
            ends = starts + len(phrase.spelling)
        else:
            first = _starts(terms, phrase.terms)
            starts, ends = occurrences["start"][first], occurrences["end"][first + len(phrase.terms) - 1]
        found = posts["title_start"].searchsorted(starts, "right") - 1
        in_head = ends <= posts["head_end"][found]
        in_body = starts >= posts["body_start"][found]
        for part, is_in in ((WHOLE, in_head), (BODY, in_head & in_body), (TITLE_ALONE, ~in_body)):
            reports = posts["scores"][:, part, REPORT]
            reports[found[is_in]] = np.maximum(reports[found[is_in]], _SURE)


def _starts(sequence: Rows, part: Rows) -> NDArray[np.intp]:
    starts = np.arange(len(sequence) - len(part) + 1)
    for offset, item in enumerate(part):
        starts = starts[sequence[starts + offset] == item]
    return starts

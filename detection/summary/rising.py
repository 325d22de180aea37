"""The words that more people used in a period than in the weeks before."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detection.activity.days import WORD, Day
from detection.summary.model import RisingTerm

MAX_TERMS = 8
_LEAST_USES, _LEAST_FACTOR = 3, 3.0
# With less than this before the period, every word is new.
_LEAST_EARLIER_DAYS = 3
# A word that was never seen is still expected a little.
_UNSEEN = 0.5
# Words come in clumps, which chance alone would not bring. With less, everyday words rise on slow boards.
_MARGIN = 2.0


def rising_terms(period: Sequence[Day], earlier: Sequence[Day], length_in_days: float) -> list[RisingTerm]:
    """A word's share of all words is compared, so that a busy day does not make every word rise."""
    rows, before = (np.frombuffer(b"".join(day.words for day in days), WORD) for days in (period, earlier))
    spelt = np.flatnonzero(rows["spelling"])
    if len(earlier) < _LEAST_EARLIER_DAYS or not (len(spelt) and len(before)):
        return []
    keys, firsts = np.unique(rows["key"][spelt], return_index=True)
    counts, word_count = _uses(keys, rows), len(keys)
    is_used = counts >= _LEAST_USES
    keys, firsts, counts = keys[is_used], firsts[is_used], counts[is_used]
    if not len(keys):
        return []
    earlier_counts = _uses(keys, before)
    total, earlier_total = float(rows["uses"].sum()), float(before["uses"].sum())
    expected = (earlier_counts + _UNSEEN) * total / earlier_total
    share, both = total / (total + earlier_total), counts + earlier_counts + _UNSEEN
    surprise = counts * np.log(counts / (both * share))
    surprise += (earlier_counts + _UNSEEN) * np.log((earlier_counts + _UNSEEN) / (both * (1 - share)))
    usual = earlier_counts * length_in_days / len(earlier)
    is_rising = counts >= _LEAST_FACTOR * np.maximum(expected, usual)
    # The log-likelihood ratio must pass what the luckiest of so many words would reach by chance.
    rising = np.flatnonzero(is_rising & (surprise >= np.log(word_count) + _MARGIN))
    best = rising[np.argsort(-surprise[rising], kind="stable")[:MAX_TERMS]]

    spellings, ends = b"".join(day.spellings for day in period), np.cumsum(rows["spelling"], dtype=np.intp)
    return [
        RisingTerm(
            spellings[ends[row] - rows["spelling"][row] : ends[row]].decode(errors="replace"),
            int(counts[place]),
            round(float(usual[place]), 1),
        )
        for place, row in zip(best.tolist(), spelt[firsts[best]].tolist(), strict=True)
    ]


def _uses(keys: NDArray[np.uint32], rows: NDArray[np.void]) -> NDArray[np.float64]:
    # Most rows have none of the keys. A bitmap of the keys' low 16 bits rules them out faster than a search.
    is_near = np.zeros(1 << 16, np.bool_)
    is_near[keys.astype(np.uint16)] = True
    near = np.flatnonzero(is_near.take(rows["key"].astype(np.uint16)))
    its_keys, uses = rows["key"][near], rows["uses"][near]
    places = np.minimum(keys.searchsorted(its_keys), len(keys) - 1)
    return np.bincount(places, uses * (keys[places] == its_keys), len(keys)).astype(np.float64)

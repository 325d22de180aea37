"""Chen's experiment on one finished span (section 4): ranked terms and users, and their groups."""

from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

import numpy as np

from detection.arrays import Integers
from detection.calendar import date_of, day_number
from detection.jit.tables import NONE, Rows, used
from detection.kernel.counts.segments import Trajectories, sums_and_devs
from detection.kernel.memory import IS_TERM
from detection.paper.bursty import MAX_BURSTY, rank_bursty, thresholds
from detection.paper.grouping import group, places_of
from detection.paper.span_counts import SpanCounts

# Years of days times thousands of features are looked at in parts of this size.
_CELLS_AT_ONCE = 1_000_000


class Listed(NamedTuple):
    """A bursty term or a core user, with its best segment."""

    name: str
    score: float
    sum: int
    dev: float
    first_day: date
    last_day: date
    # In the whole span.
    post_count: int
    # Groups are numbered from 1, by their best member. Only the best MAX_BURSTY features have one.
    group: int | None = None


class _Days(NamedTuple):
    """The span's columns. Days on end without a post share one, so a stray date costs nothing."""

    # The first day of each column, and the day after the last.
    edges: Integers
    of_post: Integers


def ranked_list(counts: SpanCounts, kind: int, since: date | None, until: date | None) -> list[Listed]:
    """The terms or users, the best first and equals by name. An open end is the first or the last post."""
    if not counts.posts.size[0]:
        return []
    ledger, paper = counts.ledger, counts.ledger.settings.paper
    flags, uses = used(ledger.memory.features)["flags"], counts.uses()
    totals = np.bincount(uses["feature"], uses["count"], len(flags))
    is_wanted = (totals > thresholds(paper, kind)[0]) & (flags & kind > 0)
    uses = uses[is_wanted[uses["feature"]]]
    uses = uses[np.argsort(uses["feature"], kind="stable")]
    starts = np.searchsorted(uses["feature"], np.arange(len(flags) + 1))
    of_feature = {at: uses[starts[at] : starts[at + 1]] for at in np.flatnonzero(is_wanted).tolist()}
    days = _days(counts, since, until)

    found: dict[int, Listed] = {}
    for part in _trajectories(of_feature, days):
        for feature, score, sums, devs in zip(*rank_bursty(part, kind, paper), strict=True):
            first = int(sums.argmax())
            end = first + int(np.append(sums[first:], 0).argmin())
            found[int(feature)] = Listed(
                ledger.name(feature),
                float(score),
                int(sums[first]),
                float(devs[first]),
                date_of(int(days.edges[first])),
                date_of(int(days.edges[end]) - 1),
                len(of_feature[feature]),
            )
    ranked = sorted(found, key=lambda feature: (-round(found[feature].score, 9), found[feature].name))
    groups = _groups(counts, kind, {feature: of_feature[feature] for feature in ranked[:MAX_BURSTY]}, days)
    return [found[feature]._replace(group=groups.get(feature)) for feature in ranked]


def _days(counts: SpanCounts, since: date | None, until: date | None) -> _Days:
    calendar, times = counts.ledger.calendar, used(counts.posts)["created_at"]
    first, last = calendar.day(times.min()), calendar.day(times.max())
    midnights = [calendar.start(day) for day in range(first + 1, last + 1)]
    days = first + np.searchsorted(midnights, times, side="right")
    ends = np.array([day_number(end) for end in (since, until) if end], np.int64)
    edges = np.unique(np.concatenate([days, days + 1, ends]))
    return _Days(edges, np.searchsorted(edges, days))


def _trajectories(uses: dict[int, Rows], days: _Days) -> Iterator[Trajectories]:
    features, width = list(uses), len(days.edges) - 1
    step = _CELLS_AT_ONCE // width + 1
    for start in range(0, len(features), step):
        part = features[start : start + step]
        counts = np.array(
            [np.bincount(days.of_post[uses[at]["post"]], uses[at]["count"], width) for at in part],
            np.float64,
        )
        yield Trajectories(np.array(part, np.int64), counts, *sums_and_devs(counts))


def _groups(counts: SpanCounts, kind: int, uses: dict[int, Rows], days: _Days) -> dict[int, int]:
    """For features in order of rank."""
    if not uses:
        return {}
    ranks = np.repeat(np.arange(len(uses)), [len(rows) for rows in uses.values()])
    rows = np.concatenate([rows["post"] for rows in uses.values()])
    if kind != IS_TERM:
        rows = used(counts.posts)["thread"][rows]
    places = places_of(ranks[rows != NONE], rows[rows != NONE], len(uses))
    devs = np.concatenate([part.devs for part in _trajectories(uses, days)])
    seeds = group(devs, places, counts.ledger.settings.paper.max_cost, np.diff(days.edges))
    return dict(zip(uses, (np.unique(seeds, return_inverse=True)[1] + 1).tolist(), strict=True))

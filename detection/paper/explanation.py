"""Why a term or a user is bursty or is not, by the same code and thresholds that decided it."""

from collections.abc import Mapping
from datetime import date, datetime
from itertools import groupby
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from detection.calendar import date_of
from detection.errors import BurstwatchError
from detection.jit.keys import name_key
from detection.jit.tables import NONE, Rows
from detection.kernel.counts.bursts import EXCESS_CLOSES, EXCESS_OPENS
from detection.kernel.counts.heat import burst_strength, last_day
from detection.kernel.counts.segments import score, sums_and_devs
from detection.kernel.ledger import Ledger
from detection.kernel.memory import IN_EXCESS, IS_TERM, IS_USER
from detection.messages import utc
from detection.paper.bursty import thresholds
from detection.paper.communities import find_communities, rows_of
from detection.records import Post
from detection.text import Splitter, pack

MAX_NAME_LENGTH = 1000


class DayCount(Struct):
    day: date
    count: int


class Segment(Struct):
    """A run of days with no zero, within the span."""

    first_day: date
    last_day: date
    sum: float
    dev: float
    score: float
    is_bursty: bool


class Explanation(Struct, kw_only=True):
    board: str
    name: str
    kind: Literal["term", "user"]
    at: datetime
    # Chen's weighted counts of every retained day. The last day is still open, and in no segment.
    days: list[DayCount]
    span_days: int
    segments: list[Segment]
    # Of a term only: its uses in about the last 24 hours, the usual number, and the burst strength.
    observed: float | None = None
    expected: float | None = None
    strength: float | None = None
    # Of a user only: the other members of their community.
    community: list[str] = []
    is_bursty: bool
    reasons: list[str]


def term_keys(ledger: Ledger, text: str) -> dict[str, int]:
    """The terms that the board would count in a post of this text, as written, with their keys."""
    batch = Splitter(ledger.settings.stop_words).split(pack([Post("0", ledger.board, 0.0, text)]))
    terms = batch.terms[batch.posts[0]["first_term"] : batch.posts[0]["end_term"]]
    return {batch.prose[term["start"] : term["end"]].tobytes().decode(): int(term["key"]) for term in terms}


def explain(ledger: Ledger, counts: Mapping[date, Rows], name: str, is_user: bool) -> Explanation:
    """`counts` are the board's COUNT rows by day. Raises BurstwatchError if `name` is not a single term."""
    key = name_key(name) if is_user else _only_term(ledger, name)
    days = _days(ledger, counts, key)
    paper = ledger.settings.paper
    least_sum, least_dev = thresholds(paper, IS_USER if is_user else IS_TERM)
    segments = _segments(days[-paper.span_days - 1 : -1], least_sum, least_dev, paper.alpha)
    result = Explanation(
        board=ledger.board,
        name=name,
        kind="user" if is_user else "term",
        at=utc(ledger.clock),
        days=days,
        span_days=paper.span_days,
        segments=segments,
        is_bursty=any(segment.is_bursty for segment in segments),
        reasons=[_daily_reason(segments, paper.span_days, least_sum, least_dev, is_user)],
    )
    [row] = rows_of(ledger.memory.features, np.array([key], np.uint64)).tolist()
    if is_user:
        result.community = _companions(ledger, key)
    elif row != NONE:
        _add_excess(result, ledger, ledger.memory.features.rows.view(np.recarray)[row])
    return result


def _only_term(ledger: Ledger, text: str) -> int:
    keys = term_keys(ledger, text[:MAX_NAME_LENGTH])
    if not keys:
        raise BurstwatchError(
            f"{text!r} is not counted: stop words, links and single letters are no terms, and a whole number"
            " is one only if it could be an error code: 3 to 6 digits, and no year, price or round amount"
        )
    if len(keys) > 1:
        raise BurstwatchError(f"{text!r} is counted as several terms; ask for one of: {', '.join(keys)}")
    return next(iter(keys.values()))


def _days(ledger: Ledger, counts: Mapping[date, Rows], key: int) -> list[DayCount]:
    totals = {day: int(rows["count"][rows["key"] == np.uint64(key)].sum()) for day, rows in counts.items()}
    first = min(totals, default=date_of(ledger.today))
    retained = map(date_of, range(ledger.today - ledger.settings.retention_days, ledger.today + 1))
    return [DayCount(day, totals.get(day, 0)) for day in retained if day >= first]


def _segments(days: list[DayCount], least_sum: float, least_dev: float, alpha: float) -> list[Segment]:
    sums, devs = sums_and_devs(np.array([[day.count for day in days]], float))
    segments = []
    for (total, dev), run in groupby(range(len(days)), lambda at: (float(sums[0, at]), float(devs[0, at]))):
        if total:
            dates = [days[at].day for at in run]
            is_bursty = total > least_sum and dev > least_dev
            segments.append(
                Segment(
                    dates[0], dates[-1], total, round(dev, 3), round(score(total, dev, alpha), 3), is_bursty
                )
            )
    return segments


def _daily_reason(
    segments: list[Segment], span: int, least_sum: float, least_dev: float, is_user: bool
) -> str:
    yes, no = ("A core user", "Not a core user") if is_user else ("A daily burst", "No daily burst")
    if not segments:
        return f"{no}: nothing was counted in the last {span} closed days."
    best = max(segments, key=lambda segment: segment.sum)
    if best.is_bursty:
        return (
            f"{yes}: the segment from {best.first_day} has Sum {best.sum:.0f}, above {least_sum:g},"
            f" and Dev {best.dev:.2f}, above {least_dev:g}."
        )
    if best.sum <= least_sum:
        return f"{no}: the largest segment has Sum {best.sum:.0f}, which is not above {least_sum:g}."
    if len(segments) == 1:
        return f"{no}: Sum {best.sum:.0f} is enough, but a lone segment stands out from none, so Dev is 0."
    return f"{no}: Sum {best.sum:.0f} is enough, but Dev {best.dev:.2f} is not above {least_dev:g}."


def _add_excess(result: Explanation, ledger: Ledger, feature: Any) -> None:
    # Record arrays have attributes, as rows have in compiled code, so its functions run here as they are.
    state = ledger.memory.state.view(np.recarray)[0]
    observed, expected = (round(float(uses), 1) for uses in last_day(state, feature))
    strength = round(float(burst_strength(state, feature)), 1)
    result.observed, result.expected, result.strength = observed, expected, strength
    figures = (
        f"{observed:g} uses in about the last 24 hours against {expected:g} expected, strength {strength:g}"
    )
    if feature["flags"] & IN_EXCESS:
        result.is_bursty = True
        reason = f"An excess burst: {figures}. It closes once that falls below {EXCESS_CLOSES:g}."
    elif ledger.settings.method != "live":
        reason = f"The paper method follows no excess: {figures}."
    elif ledger.is_warming_up:
        reason = f"No excess burst while the board is warming up: {figures}."
    else:
        reason = f"No excess burst: {figures}. One opens when a use brings that to {EXCESS_OPENS:g}."
    result.reasons.append(reason)


def _companions(ledger: Ledger, user: int) -> list[str]:
    communities = find_communities(ledger)
    others = [key for key, number in communities.items() if number == communities.get(user) and key != user]
    return [*map(ledger.name, rows_of(ledger.memory.features, np.array(others, np.uint64)).tolist())]

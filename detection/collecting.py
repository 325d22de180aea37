"""Takes what the compiled loop has left for Python: bursty terms, late counts and skipped posts."""

from typing import Literal

import numpy as np

from detection.jit.tables import used
from detection.kernel.counts.segments import score
from detection.kernel.ledger import Ledger
from detection.messages import BurstyTerm, utc
from detection.output import Output
from detection.storage.unsaved import Unsaved

_CHANGES: tuple[Literal["opened", "updated", "closed"], ...] = ("opened", "updated", "closed")


def collect(ledger: Ledger, unsaved: Unsaved | None, output: Output) -> None:
    scratch = ledger.scratch
    if scratch.notices.size[0]:
        output.terms += [_bursty_term(ledger, notice) for notice in used(scratch.notices).tolist()]
        scratch.notices.size[0] = 0
    if scratch.late.size[0]:
        _count_late(ledger, unsaved)
    duplicates, late = scratch.skipped.tolist()
    if duplicates or late:
        output.duplicates, output.late = output.duplicates + duplicates, output.late + late
        scratch.skipped[:] = 0


def _bursty_term(
    ledger: Ledger, notice: tuple[int, bool, int, int, float, float, float, float, float, float]
) -> BurstyTerm:
    change, is_daily, spelling, length, at, started_at, total, dev, observed, expected = notice
    return BurstyTerm(
        board=ledger.board,
        term=ledger.spelling(spelling, length),
        kind="daily" if is_daily else "excess",
        change=_CHANGES[change],
        at=utc(at),
        started_at=utc(started_at),
        sum=total,
        dev=round(dev, 3),
        score=round(score(total, dev, ledger.settings.paper.alpha), 3),
        observed=round(observed, 1),
        expected=round(expected, 1),
    )


def _count_late(ledger: Ledger, unsaved: Unsaved | None) -> None:
    late = used(ledger.scratch.late).copy()
    ledger.scratch.late.size[0] = 0
    times, of_row = np.unique(late["created_at"], return_inverse=True)
    days = np.array([ledger.calendar.day(at) for at in times.tolist()])[of_row]
    if unsaved:
        for day in np.unique(days).tolist():
            rows = late[days == day]
            unsaved.count_late(day, ledger.memory.features.rows[rows["feature"]], rows["count"])
    # In the order of arrival, which batch sizes do not change.
    is_in_span = days >= max(0, ledger.today - ledger.settings.paper.span_days)
    late, days = late[is_in_span], days[is_in_span]
    ledger.make_room({"tallies": len(late)})
    tallies = ledger.memory.tallies
    added = tallies.rows[tallies.size[0] : tallies.size[0] + len(late)]
    added["feature"], added["count"], added["day"] = late["feature"], late["count"], days
    tallies.size[0] += len(late)

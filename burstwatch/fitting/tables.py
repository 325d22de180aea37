"""The figures of a fit, for each set and pooled for each folder."""

from collections import Counter
from collections.abc import Iterator, Sequence

from burstwatch.evaluation.results import Cell, Results
from burstwatch.fitting.scoring import figures
from burstwatch.fitting.sets import LabelledSet

_TITLES = {"alerts": "Alerts against the major emergencies", "topics": "Topics against the required stories"}


def tables(
    sets: Sequence[LabelledSet], counts: Sequence[dict[str, Counter[str]]], models: str
) -> Iterator[Results]:
    for kind, title in _TITLES.items():
        rows = []
        for folder in dict.fromkeys(labelled.path.parent for labelled in sets):
            own = [
                (its, found[kind])
                for its, found in zip(sets, counts, strict=True)
                if its.path.parent == folder
            ]
            is_complete = kind == "alerts" or all(its.has_calm_stories for its, _ in own)
            rows += [_row(its.name, found, kind == "alerts" or its.has_calm_stories) for its, found in own]
            if len(own) > 1:
                rows.append(
                    _row(
                        f"all {folder.resolve().name}",
                        sum((found for _, found in own), Counter()),
                        is_complete,
                    )
                )
        yield Results(f"{kind}, {models}", f"{title}: {models}", rows)


def _row(name: str, counts: Counter[str], is_complete: bool) -> dict[str, Cell]:
    """Where only incidents are labelled, no topic can be called wrong."""
    return (
        {"set": name} | figures(counts) | ({} if is_complete else dict.fromkeys(("precision", "f1", "wrong")))
    )

"""The view of a finished replay, as one file."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from burstwatch.analysis.findings import Findings
from burstwatch.web.cards import card
from burstwatch.web.document import document
from burstwatch.web.reading import Reading
from burstwatch.web.search import index
from burstwatch.writing import writing
from detection.errors import BurstwatchError
from state.events import TypedTopic

# A topic takes about 5 kB of the file.
MAX_TOPICS = 5000


def check_destination(path: Path, files: Iterable[str]) -> None:
    """Fails before the replay rather than after it."""
    if not path.parent.is_dir():
        raise BurstwatchError(f"cannot write {path}: there is no folder {path.parent}")
    # `--report *.jsonl` would otherwise overwrite the first file of posts.
    is_other_file = path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size
    if is_other_file or any(Path(name).resolve() == path.resolve() for name in files):
        raise BurstwatchError(f"the report would overwrite {path}; name a new file, such as report.html")


def write_report(path: Path, findings: Findings, reading: Reading) -> None:
    with writing(path):
        path.write_text(_report(findings, reading), encoding="utf-8", newline="\n")


def _report(findings: Findings, reading: Reading) -> str:
    ranked = findings.ranked()
    events = ranked[:MAX_TOPICS]
    cards = [replace(card(event), dormant=False, closed=False, state=None) for event in events]
    return document(
        {
            "reading": reading,
            "left_out": len(ranked) - len(events),
            "boards": sorted({event.board for event in events}),
            "topics": cards,
            "details": {
                event.topic_id: TypedTopic(event, findings.labels[event.topic_id]) for event in events
            },
            "search": index({card.topic_id: card.text for card in cards}),
        }
    )

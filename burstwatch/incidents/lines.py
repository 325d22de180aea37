"""Incidents and mutes in a terminal."""

from collections.abc import Iterator

from rich.text import Text

from burstwatch import terminal
from burstwatch.incidents.deciding import MuteEntry
from burstwatch.incidents.listing import IncidentEntry
from burstwatch.terminal import plain
from detection.messages import Event, Step

COLOURS = {"open": "bold red", "acknowledged": "yellow", "resolved": "green", "dismissed": "dim"}
_CAUSES = {
    "quiet": "the reports stopped",
    "fixed": "people say that it is fixed",
    "closed": "its topic closed",
}


def lines_of(entry: IncidentEntry | MuteEntry, in_full: bool = False) -> Iterator[Text]:
    if isinstance(entry, MuteEntry):
        yield _mute_line(entry)
        return
    yield Text.assemble(
        f"{plain(entry.id)}  ",
        (f"{entry.opened_at:%Y-%m-%d %H:%M}  ", "dim"),
        (f"{entry.state:<12}", COLOURS[entry.state]),
        (f"  {plain(', '.join(entry.boards))}", "cyan"),
        f"  {plain(entry.headline)}  ",
        (f"[{entry.post_count:,} posts{', muted' * entry.is_muted}]", "dim"),
    )
    if in_full:
        for part in entry.topics if entry.topics[1:] else ():
            yield Text(plain(f"  {part.topic_id}  {part.state:<12}  {part.board}  {part.headline}"))
        for step in entry.steps:
            yield Text.assemble((f"  {step.at:%Y-%m-%d %H:%M}  ", "dim"), _step(step))


class News:
    """Prints what is new in events: a topic that opens or changes its type, and each step of an incident."""

    def __init__(self) -> None:
        # The number of the last step of each live incident.
        self._steps: dict[str, int] = {}

    def show(self, event: Event, is_news: bool = False) -> None:
        step = self._new_step(event)
        if step or is_news or event.change == "opened" or event.relabel:
            line = terminal.event_line(event)
            terminal.out.print(line.append(f"  {_step(step)}", "bold") if step else line, soft_wrap=True)

    def _new_step(self, event: Event) -> Step | None:
        if not event.incident:
            return None
        step, last = event.incident.steps[-1], self._steps.pop(event.topic_id, None)
        if event.change != "closed":
            self._steps[event.topic_id] = step.number
        is_new = step.at >= event.at if last is None else step.number > last
        return step if is_new and step.kind != "opened" else None


def _step(step: Step) -> str:
    until = f" until {step.until:%Y-%m-%d %H:%M}" if step.until else ""
    return plain(f"{step.kind}{until}{_remark(step.by, step.note or _CAUSES.get(step.cause, ''))}")


def _mute_line(mute: MuteEntry) -> Text:
    where = "every board" if mute.board == "*" else mute.board
    what = ", ".join(mute.topic_ids) or (f"{mute.term!r} on {where}" if mute.term else where)
    end = "lifted" if mute.until <= mute.at else f"until {mute.until:%Y-%m-%d %H:%M} UTC"
    return Text.assemble(
        f"{mute.id}  ", (plain(what), "cyan"), plain(f"  {end}{_remark(mute.by, mute.note)}")
    )


def _remark(by: str, note: str) -> str:
    return (f" by {by}" if by else "") + (f": {note}" if note else "")

"""Makes a message fit a service's limits. Lengths are in UTF-16 units, the strictest way that any counts."""

from msgspec.structs import replace

from streams.sinks.notification import Notification

MAX_PARTS = 4
# A service with less room is a text message or the like, where each part costs and rings.
LEAST_ROOM_TO_SPLIT = 1000
# For a part's number, a last line on what is left out, and what the service puts between title and text.
_SPARE = 40


def length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def cut(text: str, most: int) -> str:
    if length(text) <= most:
        return text
    return text.encode("utf-16-le", "replace")[: 2 * max(most - 1, 0)].decode("utf-16-le", "ignore") + "…"


def split(
    notification: Notification, most: int, most_of_title: int = 0, is_one: bool = False
) -> list[Notification]:
    """In parts of at most `most`, title included. They end between entries, or else between lines."""
    title, text = notification.title, notification.text
    most_of_title = most_of_title or most
    if length(title) <= most_of_title and length(f"{title}\r\n{text}") <= most:
        return [notification]
    if most < LEAST_ROOM_TO_SPLIT:
        title = cut(title, min(most_of_title, most * 3 // 4))
        room = most - length(title) - len("\r\n")
        return [replace(notification, title=title, text=_take(text, room)[0])]
    title = cut(title, min(most_of_title, most // 2) - len(" (1/2)"))
    texts: list[str] = []
    while text and len(texts) < (1 if is_one else MAX_PARTS):
        taken, text = _take(text, most - length(title) - _SPARE)
        texts.append(taken)
    if left := sum(map(bool, text.split("\n"))):
        texts[-1] += f"\n… and {left:,} more line{'s' * (left > 1)}."
    return [
        replace(notification, title=f"{title} ({number}/{len(texts)})" if texts[1:] else title, text=part)
        for number, part in enumerate(texts, 1)
    ]


def _take(text: str, room: int) -> tuple[str, str]:
    """What fits, and the rest. Only a line that has no room by itself is cut."""
    if (start := cut(text, room)) == text:
        return text, ""
    for gap in "\n\n", "\n":
        if (end := start.rfind(gap)) > 0:
            return text[:end], text[end:].lstrip("\n")
    return start, text.partition("\n")[2].lstrip("\n")

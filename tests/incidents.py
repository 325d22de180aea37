"""An outage and its end, for the board of `tests.boards`. The times count from its first post."""

from tests.boards import MINUTE, replies, threads

OUTAGE = threads(
    "Webmail won't load | It was fine an hour ago, now I only get a white page. Anyone else?",
    "Webmail gives 502 | Webmail is down since ten minutes on all our machines.",
    "Can't sign in to webmail | It says service unavailable. Nothing changed on our side.",
    "Is webmail down? | None of my colleagues can get in either.",
    "Webmail times out | Inbox stuck since this morning and webmail times out.",
    "Webmail outage? | Same here, the whole office is affected. Any update?",
    every=1,
)
FIXED = replies(
    "t0",
    "It is working again now, thanks.",
    "This has been fixed, webmail is back up.",
    "Back to normal here too, it works again.",
    every=1,
    start=6 * MINUTE,
)


def reports(count, start, every=2, name="more"):
    """More threads about the same, by other people."""
    lines = (
        f"Webmail is down | Webmail has stopped loading in office {name}{n}. Anyone else?"
        for n in range(count)
    )
    return threads(*lines, every=every, start=start, name=name)

"""An outage and its end, for the board of `tests.boards`. The times count from its first post."""

import random
from string import ascii_lowercase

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
# By this post, nobody has contradicted them for long enough.
[LATER] = threads("Cycle paths | Which is the nicest way to the lake?", start=44 * MINUTE, name="later")


def reports(count, start, every=2, name="more"):
    """More threads about the same, by other people. Each has words of its own, or all would be one voice."""
    chance = random.Random(name)
    places = (" ".join("".join(chance.choices(ascii_lowercase, k=7)) for _ in range(6)) for _ in range(count))
    lines = (
        f"Webmail is down | Webmail has stopped loading. Anyone else? We are {place}" for place in places
    )
    return threads(*lines, every=every, start=start, name=name)

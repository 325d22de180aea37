"""Counts terms and users per board and day in Quix Streams' state store, without a changelog.

Usage: quix.py KAFKA TOPIC POSTS FOLDER. Prints the posts counted, and the CPU seconds since the first.
"""

import sys
import time
from collections import Counter
from typing import Any

from quixstreams import Application, State
from terms import day_of, terms_of

servers, topic, wanted, folder = sys.argv[1:]
app = Application(
    servers,
    consumer_group=f"{topic}.quix",
    auto_offset_reset="earliest",
    state_dir=folder,
    use_changelog_topics=False,
    loglevel="WARNING",
)
counted, started = 0, 0.0


def count(post: dict[str, Any], state: State) -> None:
    """The state is scoped to the message's key, which is the board."""
    global counted, started
    started = started or time.process_time()
    day = day_of(post)
    for name, more in (*Counter(terms_of(post)).items(), (f"@{post.get('author')}", 1)):
        key = f"{day}:{name}"
        state.set(key, state.get(key, 0) + more)
    counted += 1


app.dataframe(app.topic(topic, value_deserializer="json")).update(count, stateful=True)
app.run(count=int(wanted), collect=False)
print(counted, time.process_time() - started)

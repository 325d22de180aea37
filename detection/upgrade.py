"""Opens a board that was stored in format 1, before the detector read meanings.

Counts, threads, the log and the topics are kept. The scores and meanings of the logged posts are read anew
from their titles and excerpts, which also gives the board its first days of past reports.
"""

from ast import literal_eval
from typing import Any

import numpy as np

from detection.compiled import compiled
from detection.ledger import Ledger
from detection.memory import ASKS, ERASED, NEW_TO_THREAD, OPENS, Memory, Scratch, empty_memory
from detection.models import splitter_for
from detection.records import Post
from detection.search.likeness import note_meaning
from detection.search.reports import MAX_SAMPLE, note_scores, sample
from detection.tables import Rows, find, refilled
from detection.text import pack
from detection.text.splitter import Batch
from detection.tuning import TUNING, Search

_BATCH = 5000


def is_format_1(layout: dict[str, str]) -> bool:
    return "pins" in layout


def upgraded(tables: dict[str, memoryview], layout: dict[str, str], topics: dict[str, Any]) -> Memory:
    """Changes `topics` in place. The result still needs `read_log`."""
    blank = empty_memory()
    old = {
        name: np.frombuffer(tables[name], np.dtype(literal_eval(fields))) for name, fields in layout.items()
    }
    blank.state[:] = _converted(old["state"], blank.state.dtype)
    kept = {
        name: refilled(table, _converted(old[name], table.rows.dtype))
        for name, table in blank._asdict().items()
        if name in old and name != "state"
    }
    kept["posts"].rows["flags"] &= OPENS | NEW_TO_THREAD | ERASED | ASKS
    owners = dict(old["threads"][["key", "topic"]].tolist())
    for number, topic in topics["open"].items():
        topic["threads"] = {key: owners.get(key) == number for key in topic["threads"]}
    return blank._replace(**kept)


def _converted(old: Rows, dtype: np.dtype[Any]) -> Rows:
    """Fields are matched by name, and new ones are 0."""
    if not dtype.names:
        return old.view(dtype)
    rows = np.zeros(len(old), dtype)
    for name in set(dtype.names) & set(old.dtype.names or ()):
        rows[name] = old[name]
    return rows


def read_log(ledger: Ledger) -> None:
    """Gives a meaning and scores to each logged post that has none."""
    count = int(ledger.memory.posts.size[0])
    for first in range(int(ledger.memory.meanings.size[0]), count, _BATCH):
        texts = list(map(ledger.text, range(first, min(first + _BATCH, count))))
        posts = [Post("", "", 0.0, text.excerpt, text.title) for text in texts]
        ledger.make_room({"meanings": len(posts), "past": min(len(posts), MAX_SAMPLE)})
        _read(
            ledger.memory,
            ledger.scratch,
            splitter_for(ledger.settings).split(pack(posts)),
            first,
            TUNING.search,
        )


@compiled
def _read(memory: Memory, scratch: Scratch, batch: Batch, first: int, search: Search) -> None:
    for number, post in enumerate(batch.posts):
        for place in range(post.end_term - post.first_term):
            scratch.features[place] = find(memory.features, batch.terms[post.first_term + place].key)
        note_scores(memory, batch, number, first + number, search)
        note_meaning(memory, scratch, batch, number, first + number, search)
        sample(memory, first + number)

"""Opens a board that was stored in format 1, as one dump of its memory, with no journal.

Counts, threads, the log and the topics are kept. The scores and meanings of the logged posts are read anew
from their titles and excerpts, which also gives the board its first days of past reports and of journal.
"""

from ast import literal_eval
from collections import Counter
from typing import Any

import numpy as np
from msgspec import DecodeError, Struct, convert, msgpack

from detection.board import Board, prepare
from detection.errors import BurstwatchError
from detection.jit.compiled import compiled
from detection.jit.keys import name_key
from detection.jit.tables import NONE, Rows, find, refilled, rows_of, used
from detection.kernel.ledger import Ledger
from detection.kernel.memory import (
    ASKS,
    ERASED,
    MAX_SAMPLE,
    NEW_TO_THREAD,
    OPENS,
    Memory,
    Scratch,
    empty_memory,
)
from detection.kernel.search.likeness import note_meaning
from detection.kernel.search.reports import note_scores, sample
from detection.messages import TopicTerm
from detection.records import Post
from detection.settings import BoardSettings
from detection.storage.facts import Facts
from detection.storage.persistence import Persistence
from detection.storage.unsaved import Unsaved
from detection.text.splitter import SplitPosts
from detection.topics.describing import counted
from detection.topics.membership import members_at
from detection.topics.phrases import Term
from detection.topics.tracked import MEMBER, TopicRegistry
from detection.tuning import TUNING, Search

_BATCH = 5000


class FormatOne(Struct):
    timezone: str
    # For each table, its rows as they lay in memory, and their fields and types.
    tables: dict[str, memoryview]
    layout: dict[str, str]
    topics: dict[str, Any]


def upgraded(name: str, settings: BoardSettings, payload: bytes) -> Board:
    """Raises BurstwatchError if it is damaged."""
    try:
        stored = msgpack.decode(payload, type=FormatOne)
        old = {
            table: np.frombuffer(stored.tables[table], np.dtype(literal_eval(fields)))
            for table, fields in stored.layout.items()
        }
        ledger = Ledger(name, settings, _memory(old))
        texts = list(map(ledger.text, range(len(old["posts"]))))
        used(ledger.memory.posts)["key"] = [name_key(text.id) for text in texts]
        registry = _registry(stored.topics, old, ledger)
    except (DecodeError, ValueError, KeyError) as error:
        raise BurstwatchError(f"the stored state of board {name!r} is damaged: {error}") from None
    posts = [
        Post(text.id, name, at, text.excerpt, text.title, text.thread_id, text.author, text.url)
        for text, at in zip(texts, old["posts"]["created_at"].tolist(), strict=True)
    ]
    _read_log(ledger, posts)
    persistence = Persistence(name, Facts(complete_after=ledger.clock), {})
    persistence.journal.add_posts(post for post in posts if post.id)
    persistence.unsaved = Unsaved(name, is_day_stored=True)
    persistence.unsaved.skip_to(ledger)
    persistence.is_detached = True
    board = Board(name, settings, ledger.memory, registry, persistence)
    for topic in registry.open.values():
        if topic.is_troubled:
            board.tracker.incidents.open(topic, topic.opened_at)
    if stored.timezone != settings.timezone:
        board.rebuild_until = ledger.clock
    return board


def _memory(old: dict[str, Rows]) -> Memory:
    blank = empty_memory()
    blank.state[:] = _converted(old["state"], blank.state.dtype)
    kept = {
        name: refilled(table, _converted(old[name], table.rows.dtype))
        for name, table in blank._asdict().items()
        if name in old and name != "state"
    }
    kept["posts"].rows["flags"] &= OPENS | NEW_TO_THREAD | ERASED | ASKS
    return blank._replace(**kept)


def _registry(topics: dict[str, Any], old: dict[str, Rows], ledger: Ledger) -> TopicRegistry:
    owners = dict(old["threads"][["key", "topic"]].tolist())
    for number, topic in topics["open"].items():
        whole = {key for key in topic["threads"] if owners.get(key) == number}
        topic["packed_posts"] = _posts(topic, whole, ledger).tobytes()
        topic["described_at"] = topic["reported_at"]
        topic["terms"] = [_counted(term, ledger) for term in topic["terms"]]
    return convert(topics, TopicRegistry)


def _counted(term: dict[str, Any], ledger: Ledger) -> TopicTerm:
    rows = rows_of(ledger.memory.features, np.array([term["key"]], np.uint64)).tolist()
    found = counted(
        ledger, [Term((row,), term["text"], term["score"]) for row in rows if row != NONE], ledger.clock
    )
    return found[0] if found else TopicTerm(term["text"], term["score"], 0.0, 0.0)


def _posts(topic: dict[str, Any], whole: set[int], ledger: Ledger) -> Rows:
    """Format 1 names a topic's latest posts, and only counts the rest. Rows without an id stand for those."""
    serials = np.array(topic["members"], np.int64)
    chosen = members_at(ledger, serials[serials >= ledger.first_serial] - ledger.first_serial)
    chosen["is_chosen"] = True
    chosen["opens"] &= np.array([key in whole for key in chosen["thread"].tolist()], bool)
    earlier = chosen[chosen["created_at"] < ledger.state["midnight"]]
    authors = Counter(topic["authors"]) - Counter(earlier["author"].tolist())
    authors |= dict.fromkeys(topic["authors"].keys() - set(chosen["author"].tolist()), 1)
    threads = sorted(set(topic["threads"]) - set(chosen["thread"].tolist()))
    others = np.zeros(max(topic["post_count"] - len(earlier), authors.total(), len(threads), 1), MEMBER)
    others["serial"], others["created_at"] = NONE, topic["started_at"]
    others["author"][: authors.total()] = list(authors.elements())
    others["thread"][: len(threads)], others["is_chosen"][: len(threads)] = threads, True
    others["opens"][: len(threads)] = [key in whole for key in threads]
    return np.concatenate([others, chosen])


def _converted(old: Rows, dtype: np.dtype[Any]) -> Rows:
    """Fields are matched by name, and new ones are 0."""
    if not dtype.names:
        return old.view(dtype)
    rows = np.zeros(len(old), dtype)
    for name in set(dtype.names) & set(old.dtype.names or ()):
        rows[name] = old[name]
    return rows


def _read_log(ledger: Ledger, posts: list[Post]) -> None:
    for first in range(0, len(posts), _BATCH):
        some = posts[first : first + _BATCH]
        ledger.make_room({"meanings": len(some), "past": min(len(some), MAX_SAMPLE)})
        _read(ledger.memory, ledger.scratch, prepare(some, ledger.settings, 0).batch, first, TUNING.search)


@compiled
def _read(memory: Memory, scratch: Scratch, batch: SplitPosts, first: int, search: Search) -> None:
    for number, post in enumerate(batch.posts):
        for place in range(post.end_term - post.first_term):
            scratch.post_features[place] = find(memory.features, batch.terms[post.first_term + place].key)
        note_scores(memory, batch, number, first + number, search)
        note_meaning(memory, scratch, batch, number, first + number, search)
        sample(memory, first + number)

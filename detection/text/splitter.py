"""Splits a batch of posts, of any boards, into arrays that the compiled loop reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.compiled import compiled, fixed
from detection.tables import NONE, Keyed, Rows, Table, has_room, keyed, reserve, table, used
from detection.text.alphabet import alphabet
from detection.text.cleaning import MAX_PROSE_BYTES, clean
from detection.text.distress import Model, model_for, weigh
from detection.text.lexicon import WORD, Meanings, phrase_table
from detection.text.markup import DROPS
from detection.text.packing import AUTHOR, END, ID, TEXT, THREAD_ID, TITLE, URL, PackedPosts
from detection.text.terms import MENTION, TERM, collect_terms, find_phrases, language_of
from detection.text.unspaced import PLACE, chinese_dictionary, dictionary
from detection.text.vocabulary import MAX_LANGUAGES, vocabulary
from detection.text.words import OCCURRENCE, Reader, read_words

__all__ = ["AUTHOR", "END", "ID", "TEXT", "THREAD_ID", "TITLE", "URL", "Batch", "Splitter"]

# People say what is wrong in the title and the first lines, so only those are searched for trouble.
HEAD_BYTES = 500

# A post's stretches of the prose, of the reader's tables, and of the batch's terms and mentions.
_STRETCHES = "title_start body_start head_end body_end first_word end_word first_unit body_unit end_unit"
_RESULTS = "first_term end_term first_mention end_mention"
POST = np.dtype(
    [("created_at", "f8"), *((name, "c8") for name in ("distress", "title_distress", "body_distress"))]
    + [(name, "i8") for name in f"{_STRETCHES} {_RESULTS}".split()]
)

_MAX_LEXICON = 300_000
_SEEN_SLOTS = 1 << MAX_PROSE_BYTES.bit_length()


@fixed
class Batch(NamedTuple):
    posts: Rows
    raw: NDArray[np.uint8]
    bounds: NDArray[np.int64]
    prose: NDArray[np.uint8]
    terms: Rows
    mentions: Rows
    phrases: Rows


class Splitter:
    """Keeps its buffers from call to call, so a Batch is valid only until the next `split`."""

    def __init__(self, stop_words: tuple[str, ...] = (), trouble_words: tuple[str, ...] = ()) -> None:
        words = vocabulary(stop_words, trouble_words)
        self._phrases = phrase_table(words)
        self._model = model_for(self._phrases.rows)
        self._meanings = Meanings(words, self._phrases, self._model.of_key)
        self._lexicon = keyed(WORD)
        self._dictionary = dictionary({})
        self._run = np.empty(MAX_PROSE_BYTES, PLACE)
        self._buffers: dict[str, Rows] = {}

    def split(self, posts: PackedPosts) -> Batch:
        raw, bounds, times = posts
        rows = np.zeros(len(times), POST)
        rows["created_at"] = times
        prose = self._buffer("prose", np.uint8, (bounds[:, END] - bounds[:, ID]).sum() + 4).rows
        prose = prose[: _clean_all(raw, bounds, prose, rows)]
        reader = self._read(prose, rows)
        terms = self._buffer("terms", TERM, reader.occurrences.size[0])
        mentions = self._buffer("mentions", MENTION, reader.units.size[0])
        _collect_all(rows, reader, self._phrases, terms, mentions, self._model)
        if self._lexicon.size[0] > _MAX_LEXICON:
            self._lexicon = keyed(WORD)
        return Batch(rows, raw, bounds, prose, terms.rows, mentions.rows, self._phrases.rows)

    def _read(self, prose: NDArray[np.uint8], rows: Rows) -> Reader:
        # The dictionary is loaded with the first byte that can start a Chinese character.
        if not self._dictionary.words.size[0] and (prose - 0xE3).min(initial=0xFF) <= 0xE9 - 0xE3:
            self._dictionary = chinese_dictionary()
        most = len(prose) + 2 * len(rows)
        occurrences = self._buffer("occurrences", OCCURRENCE, most)
        units = self._buffer("units", np.int32, most)
        done = 0
        while True:
            known, new_words = self._lexicon.size[0], self._buffer("new_words", np.uint8, 3 * most)
            reader = Reader(
                alphabet(), self._dictionary, self._lexicon, self._run, occurrences, new_words, units
            )
            done = _read_all(reader, prose, rows, done)
            # In each round, so that a flood of new words never becomes Python strings all at once.
            if words := used(new_words).tobytes().decode().split():
                self._meanings.describe(words, used(self._lexicon)[known:], self._dictionary.words)
            if done == len(rows):
                return reader
            self._lexicon = reserve(self._lexicon, 3 * MAX_PROSE_BYTES)

    def _buffer(self, name: str, dtype: np.typing.DTypeLike, room: int) -> Table:
        if name not in self._buffers or len(self._buffers[name]) < room:
            self._buffers[name] = table(dtype, 2 * room).rows
        return Table(self._buffers[name], np.zeros(1, np.int64))


@compiled
def _clean_all(
    raw: NDArray[np.uint8], bounds: NDArray[np.int64], prose: NDArray[np.uint8], posts: Rows
) -> int:
    unclosed = np.zeros(len(DROPS), np.bool_)
    end = 0
    for number in range(len(posts)):
        post = posts[number]
        post.title_start = end
        for field in (TITLE, TEXT):
            post.body_start = end
            end = clean(
                raw, bounds[number, field], bounds[number, field + 1], prose, end, unclosed, field == TEXT
            )
        post.body_end = end
        post.head_end = min(end, post.body_start + HEAD_BYTES)
    return end


@compiled
def _read_all(reader: Reader, prose: NDArray[np.uint8], posts: Rows, first: int) -> int:
    """Reads posts from `first` while the lexicon has room, and returns where it stopped."""
    for number in range(first, len(posts)):
        post = posts[number]
        if not has_room(reader.lexicon, post.body_end - post.title_start):
            return number
        post.first_word, post.first_unit = reader.occurrences.size[0], reader.units.size[0]
        read_words(reader, prose, post.title_start, post.body_start, post.head_end)
        post.body_unit = reader.units.size[0]
        read_words(reader, prose, post.body_start, post.body_end, post.head_end)
        post.end_word, post.end_unit = reader.occurrences.size[0], reader.units.size[0]
    return len(posts)


@compiled
def _collect_all(
    posts: Rows, reader: Reader, phrases: Keyed, terms: Table, mentions: Table, model: Model
) -> None:
    seen = np.full(_SEEN_SLOTS, NONE, np.int32)
    kept = np.empty(MAX_PROSE_BYTES + 2, np.int32)
    votes = np.zeros(MAX_LANGUAGES, np.int64)
    words = reader.lexicon.rows
    for post in posts:
        languages = language_of(reader.occurrences.rows, post.first_word, post.end_word, words, votes)
        collect_terms(post, reader.occurrences.rows, words, languages, terms, seen, kept)
        find_phrases(post, reader.units.rows, words, languages, phrases, mentions)
        weigh(post, reader.units.rows, words, languages, mentions.rows, model)

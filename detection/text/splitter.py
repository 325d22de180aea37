"""Splits a batch of posts, of any boards, into arrays that the compiled loop reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detection.jit.compiled import compiled
from detection.jit.references import by_reference
from detection.jit.tables import NONE, Rows, Table, has_room, keyed, reserve, table, used
from detection.records import Post
from detection.text.alphabet import alphabet
from detection.text.cleaning import MAX_PROSE_BYTES, clean
from detection.text.lexicon import WORD, WordDescriber
from detection.text.markup import DROPS
from detection.text.packing import AUTHOR, END, ID, TEXT, THREAD_ID, TITLE, URL, PackedPosts, pack
from detection.text.reader import PARTS, SCORES, Reader, read_scores
from detection.text.terms import TERM, collect_terms, language_of
from detection.text.trouble_words import Phrase, mark_reports
from detection.text.unspaced import (
    CHINESE_SCRIPT,
    JAPANESE_SCRIPT,
    PLACE,
    SPACED,
    THAI_SCRIPT,
    dictionary,
    scripts_in,
)
from detection.text.vocabulary import MAX_LANGUAGES
from detection.text.words import OCCURRENCE, Tokenizer, read_words

__all__ = ["AUTHOR", "END", "ID", "TEXT", "THREAD_ID", "TITLE", "URL", "SplitPosts", "Splitter"]

# People say what is wrong in the title and the first lines.
HEAD_BYTES = 500
# The most posts to split at once. The buffers and the new words of more would take hundreds of megabytes.
POSTS_AT_ONCE = 2000

# A post's stretches of the prose, of the tokenizer's occurrences, and of the batch's terms.
_STRETCHES = "title_start body_start head_end body_end first_word body_word end_word first_term end_term"
POST = np.dtype(
    [("created_at", "f8"), ("scores", "f4", (len(PARTS), SCORES)), ("is_taken", "i8")]
    + [(name, "i8") for name in ("scripts", *_STRETCHES.split())]
)

_MAX_LEXICON = 200_000
_SEEN_SLOTS = 1 << MAX_PROSE_BYTES.bit_length()


@by_reference
class SplitPosts(NamedTuple):
    posts: Rows
    raw: NDArray[np.uint8]
    bounds: NDArray[np.int64]
    prose: NDArray[np.uint8]
    terms: Rows
    occurrences: Rows
    words: Rows


class Splitter:
    """Keeps its buffers from call to call, so a SplitPosts is valid only until the next `split`."""

    def __init__(
        self,
        stop_words: tuple[str, ...] = (),
        trouble_words: tuple[str, ...] = (),
        reader: Reader | None = None,
    ) -> None:
        """Without a `reader`, all scores are 0."""
        self._describer = WordDescriber(stop_words)
        self._lexicon = keyed(WORD)
        self._run = np.empty(MAX_PROSE_BYTES, PLACE)
        self._buffers: dict[str, Rows] = {}
        self._reader = reader
        self._trouble = list(filter(None, map(_phrase, trouble_words)))

    def split(self, posts: PackedPosts) -> SplitPosts:
        raw, bounds, times = posts
        rows = np.zeros(len(times), POST)
        rows["created_at"] = times
        prose = self._buffer("prose", np.uint8, (bounds[:, END] - bounds[:, ID]).sum() + 4).rows
        prose = prose[: _clean_all(raw, bounds, prose, rows)]
        tokenizer = self._read(prose, rows)
        terms = self._buffer("terms", TERM, tokenizer.occurrences.size[0])
        _collect_all(rows, tokenizer, terms)
        occurrences, words = used(tokenizer.occurrences), self._lexicon.rows
        if self._reader:
            read_scores(rows, occurrences, words, prose, self._reader)
        if self._trouble:
            mark_reports(rows, occurrences, words, prose, self._trouble)
        if self._lexicon.size[0] > _MAX_LEXICON:
            # With the same room, since growing again would hold two copies at once.
            self._lexicon = keyed(WORD, min(len(words), 2 * _MAX_LEXICON))
        return SplitPosts(rows, raw, bounds, prose, terms.rows, occurrences, words)

    def _read(self, prose: NDArray[np.uint8], rows: Rows) -> Tokenizer:
        # A dictionary is loaded with the first post that needs it.
        needed = int(np.bitwise_or.reduce(rows["scripts"]))
        dictionaries = tuple(
            dictionary(script if needed >> script & 1 else SPACED)
            for script in (CHINESE_SCRIPT, JAPANESE_SCRIPT, THAI_SCRIPT)
        )
        most = len(prose) + 2 * len(rows)
        occurrences = self._buffer("occurrences", OCCURRENCE, most)
        done = 0
        while True:
            # A lone character of three bytes may be new by itself and in a pair, which takes eleven.
            known, new_words = self._lexicon.size[0], self._buffer("new_words", np.uint8, 4 * most)
            tokenizer = Tokenizer(alphabet(), dictionaries, self._lexicon, self._run, occurrences, new_words)
            done = _read_all(tokenizer, prose, rows, done)
            # In each round, so that a flood of new words never becomes Python strings all at once.
            if words := used(new_words).tobytes().decode().split():
                self._describer.describe(words, used(self._lexicon)[known:])
            if done == len(rows):
                return tokenizer
            self._lexicon = reserve(self._lexicon, 3 * MAX_PROSE_BYTES)

    def _buffer(self, name: str, dtype: np.typing.DTypeLike, room: int) -> Table:
        if name not in self._buffers or len(self._buffers[name]) < room:
            self._buffers[name] = table(dtype, 2 * room).rows
        return Table(self._buffers[name], np.zeros(1, np.int64))


def _phrase(text: str) -> Phrase | None:
    batch = Splitter().split(pack([Post("", "", 0.0, title=text)]))
    words = batch.words[batch.occurrences["word"]]
    spelling = text.strip().encode() if words["script"].any() else b""
    return Phrase(words["term"], spelling) if len(words) else None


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
        post.scripts = scripts_in(prose, post.title_start, end)
    return end


@compiled
def _read_all(tokenizer: Tokenizer, prose: NDArray[np.uint8], posts: Rows, first: int) -> int:
    """Reads posts from `first` while the lexicon has room, and returns where it stopped."""
    for number in range(first, len(posts)):
        post = posts[number]
        if not has_room(tokenizer.lexicon, post.body_end - post.title_start):
            return number
        post.first_word = tokenizer.occurrences.size[0]
        read_words(tokenizer, prose, post.title_start, post.body_start, post.scripts)
        post.body_word = tokenizer.occurrences.size[0]
        read_words(tokenizer, prose, post.body_start, post.body_end, post.scripts)
        post.end_word = tokenizer.occurrences.size[0]
    return len(posts)


@compiled
def _collect_all(posts: Rows, tokenizer: Tokenizer, terms: Table) -> None:
    seen = np.full(_SEEN_SLOTS, NONE, np.int32)
    kept = np.empty(2 * MAX_PROSE_BYTES, np.int32)
    votes = np.zeros(MAX_LANGUAGES, np.int64)
    words = tokenizer.lexicon.rows
    for post in posts:
        languages = language_of(tokenizer.occurrences.rows, post.first_word, post.end_word, words, votes)
        collect_terms(post, tokenizer.occurrences.rows, words, languages, terms, seen, kept)

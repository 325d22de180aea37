"""Finds followed words and phrases in posts that have been split, and so cleaned of quotations."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from detection.jit.keys import name_key
from detection.mentions.inflections import ANY_LANGUAGE, is_form_of, shared_start, voted_languages
from detection.mentions.scanning import NEEDLE_LENGTH, find_needles
from detection.messages import Mention, utc
from detection.records import Post
from detection.text import SplitPosts, Splitter, pack
from detection.text.alphabet import alphabet, fold
from detection.text.splitter import POSTS_AT_ONCE
from detection.text.vocabulary import VOTED, is_latin

TITLE_LENGTH, EXCERPT_LENGTH, _LEAD = 200, 200, 60
# Unspaced text is often cut wrongly, so letters count within a word, or across two, if they are too many for
# chance. A Chinese character says as much as two others.
_LEAST_WITHIN, _LEAST_ACROSS = 4, 6
# The patterns with wide ranges are slow to compile, so that is left until they are needed.
_HAN = "[㐀-鿿]"
_STOP = re.compile(r"[.!?;。](?: |$)")
# They make other words of C++, C# and .NET.
_OPENING_SIGN, _CLOSING_SIGN = re.compile(r"[.$]*"), re.compile(r"[+#%]*$")
# The last letter of a Japanese verb or adjective changes with its form.
_JAPANESE_ENDING = r"(?<=[㐀-鿿].)[うくぐすつぬぶむるい]$|(?<=[㐀-鿿].[ぁ-ゟ])[るい]$|(?<=な)い$"


class Word(NamedTuple):
    start: int
    end: int
    term: int
    is_unspaced: bool


class Text:
    """A post's prose and words. Places count bytes of the batch's prose."""

    def __init__(self, batch: SplitPosts, number: int) -> None:
        post = batch.posts[number]
        self.start, self.body_start, self.end, first, end = (
            int(post[field]) for field in ("title_start", "body_start", "body_end", "first_word", "end_word")
        )
        self._batch, self._range = batch, (first, end)
        self._prose = batch.prose[self.start : self.end].tobytes()
        found = batch.occurrences[first:end]
        found = found[~batch.words["is_pair"][found["word"]]]
        self.rows = found["word"]
        terms, scripts = (batch.words[field][self.rows].tolist() for field in ("term", "script"))
        self.words = list(
            map(Word, found["start"].tolist(), found["end"].tolist(), terms, map(bool, scripts))
        )

    def between(self, start: int, end: int) -> str:
        return self._prose[max(start - self.start, 0) : end - self.start].decode(errors="ignore")

    def spelling(self, word: Word) -> str:
        return fold(self.between(word.start, word.end))

    @property
    def looks_english(self) -> bool:
        return bool(self._batch.words["english"][self.rows].sum() > 0)

    @property
    def languages(self) -> int:
        return voted_languages(self._batch.occurrences, *self._range, self._batch.words) & VOTED


class Phrase:
    """One of a board's `follow`, split as a post would be."""

    def __init__(self, term: str) -> None:
        self.term, bare = term, fold(term).strip()
        # Markup is for posts: here every sign only separates words.
        text = Text(_splitter().split(pack([Post("", "", 0.0, title=re.sub(r"[*`#@<>\[\]]", " ", term))])), 0)
        self._words, self._spellings = text.words, list(map(text.spelling, text.words))
        self._starts = list(map(shared_start, self._spellings))
        self._is_english, self._has_stops = text.looks_english, bool(_STOP.search(term))
        self._signs = [
            match[0] if (match := sign.search(bare)) else "" for sign in (_OPENING_SIGN, _CLOSING_SIGN)
        ]
        # In an unspaced script the words around a phrase change how it is cut, so its letters are sought.
        self._letters: re.Pattern[str] | None = None
        self.needle = max(self._starts, key=len, default="")
        if any(word.is_unspaced for word in text.words):
            whole = fold(text.between(text.words[0].start, text.words[-1].end))
            stem = re.sub(_JAPANESE_ENDING, "", whole)
            self._letters, self._inflects = (
                re.compile(" ?".join(map(re.escape, stem.replace(" ", "")))),
                stem != whole,
            )
            self.needle = self._spellings[0][: len(stem)]

    def first_use(self, text: Text) -> int | None:
        return next(
            self._runs_of_letters(text, self._letters) if self._letters else self._runs_of_words(text), None
        )

    def _runs_of_words(self, text: Text) -> Iterator[int]:
        words, count = text.words, len(self._words)
        for first in range(len(words) - count + 1):
            if all(self._is_form(text, words[first + place], place) for place in range(count)):
                run = words[first : first + count]
                start, end = run[0].start, run[-1].end
                is_broken = start < text.body_start < end or (
                    not self._has_stops
                    and any(_STOP.search(text.between(one.end, two.start)) for one, two in pairwise(run))
                )
                before, after = text.between(start - len(self._signs[0]), start), text.between(end, end + 8)
                if not is_broken and before == self._signs[0] and after.startswith(self._signs[1]):
                    yield start

    def _is_form(self, text: Text, word: Word, place: int) -> bool:
        if word.term == self._words[place].term:
            return True
        own, start = self._spellings[place], self._starts[place]
        # Folding is slow, and only alphabets inflect, whose case is all that it changes.
        if not (spelling := text.between(word.start, word.end).lower().rpartition("'")[2]).startswith(start):
            return False
        languages = text.languages if is_latin(own) else ANY_LANGUAGE
        # A short post does not show its language.
        if not (languages or self._is_english or text.looks_english):
            languages = ANY_LANGUAGE
        return is_form_of(spelling, own, languages)

    def _runs_of_letters(self, text: Text, letters: re.Pattern[str]) -> Iterator[int]:
        edges = {edge for word in text.words for edge in (word.start, word.end)}
        for first, last in (text.start, text.body_start), (text.body_start, text.end):
            part = text.between(first, last)
            for match in letters.finditer(fold(part)):
                start, end = (first + len(part[:place].encode()) for place in match.span())
                is_whole = start in edges and (end in edges or self._inflects)
                size = len(match[0]) + len(re.findall(_HAN, match[0]))
                if is_whole or size >= (
                    _LEAST_ACROSS if any(start < edge < end for edge in edges) else _LEAST_WITHIN
                ):
                    yield start


class Finder:
    def __init__(self, follow: tuple[str, ...]) -> None:
        phrases = map(Phrase, dict.fromkeys(follow))
        self._phrases = sorted(
            (phrase for phrase in phrases if phrase.needle), key=lambda phrase: phrase.needle
        )
        self._needles = np.zeros((len(self._phrases), NEEDLE_LENGTH), np.uint16)
        for row, phrase in zip(self._needles, self._phrases, strict=True):
            row[: len(phrase.needle)] = list(map(ord, phrase.needle[:NEEDLE_LENGTH]))
        self._rows = np.searchsorted(self._needles[:, 0], np.arange(0x10001)).astype(np.int32)

    def candidates(self, batch: SplitPosts, first: int, end: int) -> Iterator[tuple[int, Phrase]]:
        """In the order of the posts. `mention` says whether a post really has the phrase."""
        found = find_needles(batch.posts, batch.prose, first, end, alphabet(), self._needles, self._rows)
        return ((number, self._phrases[row]) for number, row in found)

    def mentions(self, posts: Sequence[Post]) -> Iterator[Mention]:
        """Every use, in posts that have yet to be split."""
        for start in range(0, len(posts), POSTS_AT_ONCE):
            some = posts[start : start + POSTS_AT_ONCE]
            batch = _splitter().split(pack(some))
            found = [
                mention(batch, at, some[at], phrase) for at, phrase in self.candidates(batch, 0, len(some))
            ]
            yield from filter(None, found)


@cache
def _splitter() -> Splitter:
    """Not the detector's, whose batch may be in use."""
    return Splitter()


@lru_cache(maxsize=256)
def finder_for(follow: tuple[str, ...]) -> Finder:
    return Finder(follow)


def mention_key(post: Post, phrase: Phrase) -> int:
    """The same for all of a thread's posts."""
    return name_key("\0".join([post.board, phrase.term, post.thread_id or post.id]))


def mention(batch: SplitPosts, number: int, post: Post, phrase: Phrase) -> Mention | None:
    text = Text(batch, number)
    if (use := phrase.first_use(text)) is None:
        return None
    title = text.between(text.start, text.body_start)
    start, end = (text.start, text.body_start) if use < text.body_start else (text.body_start, text.end)
    return Mention(
        mention_id=f"{mention_key(post, phrase):016x}-{int(post.created_at)}",
        board=post.board,
        term=phrase.term,
        post_id=post.id,
        thread_id=post.thread_id or None,
        author=post.author or None,
        created_at=utc(post.created_at),
        title=title[:TITLE_LENGTH] or None,
        url=post.url or None,
        excerpt=_excerpt(text.between(start, use), text.between(use, end)),
    )


def _excerpt(before: str, rest: str) -> str:
    if len(before) > _LEAD and len(before + rest) > EXCERPT_LENGTH:
        before = "…" + (before[-_LEAD:].partition(" ")[2] or before[-_LEAD:])
    whole = before + rest
    return whole if len(whole) <= EXCERPT_LENGTH else whole[: EXCERPT_LENGTH - 1].rstrip() + "…"

"""Headers and footers that software puts on every post, such as "Posted by NAME on DATE".

A template shows as pairs of words that stand equally far from the start, or from the end, of nearly every
post in a round of samples. A board's first posts make a round at once. Later samples lie hours apart, so
that a flood of people who all write the same sentence is over before it can pass for a template.
"""

from collections.abc import MutableSequence, Sequence
from operator import attrgetter
from statistics import median_low
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from detection.records import HOUR, Post
from detection.tidying.edges import edge_words, pair_keys, rest_of_line

ROUND_SAMPLES, MOST_MISSES = 12, 2
SAMPLE_EVERY_POSTS, SAMPLE_EVERY_SECONDS = 32, 6 * HOUR
# Between the end of a round and the next, which keeps the cost for each post small.
REST_POSTS = 512
# How far a template may reach into a post.
EDGE_WORDS, EDGE_CHARACTERS = 32, 800
# One pair alone may be a greeting.
LEAST_PAIRS = 2
# How far a known template may be out of place, as when a date is spelt in more words.
SLACK_WORDS = 6
# The most words that may differ between the innermost pair and the end of its line, as those of a date do.
MOST_REST = 4


class _Pair(Struct, array_like=True, gc=False):
    key: int
    # The words and the characters between it and the edge.
    offset: int
    reach: int
    # The words after it on its line. In a template, 0 if the author's own may follow there.
    rest: int


class _Edge(Struct, omit_defaults=True):
    is_end: bool
    # From the edge inwards. Some pairs, such as those with a month's name, hold only for a while.
    template: list[_Pair] = []
    # This round: the length of each sample in words, and the pairs that may yet be in enough of them.
    lengths: list[int] = []
    candidates: dict[int, list[_Pair]] = {}

    def study(self, post: Post) -> None:
        words = edge_words(post, self.is_end, EDGE_CHARACTERS, EDGE_WORDS)
        self.lengths.append(len(words))
        least = len(self.lengths) - MOST_MISSES
        for offset, key in enumerate(pair_keys(words)):
            if least <= 1 or key in self.candidates:
                pair = _Pair(key, offset, words[offset + 1].reach, rest_of_line(words, offset + 1))
                self.candidates.setdefault(key, []).append(pair)
        self.candidates = {key: seen for key, seen in self.candidates.items() if len(seen) >= least}
        if len(self.lengths) == ROUND_SAMPLES or (least > 0 and len(self.candidates) < LEAST_PAIRS):
            self._end_round()

    def strip(self, post: Post) -> Post:
        if not self.template:
            return post
        last = self.template[-1]
        words = edge_words(post, self.is_end, 2 * last.reach + 100, last.offset + 2 + SLACK_WORDS)
        offsets = {key: offset for offset, key in enumerate(pair_keys(words))}
        found = [pair for pair in self.template if pair.key in offsets]
        if len(found) < max(LEAST_PAIRS, len(self.template) / 3):
            return post
        inner = offsets[found[-1].key] + 1
        if found[-1].rest and (rest := rest_of_line(words, inner)) <= found[-1].rest + 1:
            inner += rest
        reach = words[inner].reach
        return replace(post, text=post.text[:-reach] if self.is_end else post.text[reach:])

    def _end_round(self) -> None:
        fixed = sorted(filter(None, map(_fixed, self.candidates.values())), key=attrgetter("offset"))
        if len(fixed) < LEAST_PAIRS:
            self.template = []
        # If posts are alike from end to end, that is what people wrote.
        elif median_low(self.lengths) > fixed[-1].offset + fixed[-1].rest + 3:
            self.template = fixed
        self.lengths, self.candidates = [], {}


class Templates(Struct, omit_defaults=True):
    edges: tuple[_Edge, _Edge] = field(default_factory=lambda: (_Edge(is_end=False), _Edge(is_end=True)))
    # When the last sample was written, and how many posts will have come before the next.
    sampled_at: float = 0.0
    next_sample: int = 0

    def strip(self, records: MutableSequence[Any], places: Sequence[int], count: int) -> None:
        """`count` posts came before those at `places`."""
        (header, footer), index = self.edges, 0
        while index < len(places):
            if count + index == self.next_sample:
                self._sample(records[places[index]])
            if header.template or footer.template:
                records[places[index]] = header.strip(footer.strip(records[places[index]]))
                index += 1
            else:
                index = self.next_sample - count

    def _sample(self, post: Post) -> None:
        is_first_round = self.next_sample < ROUND_SAMPLES
        if is_first_round or abs(post.created_at - self.sampled_at) >= SAMPLE_EVERY_SECONDS:
            self.sampled_at = post.created_at
            # An edge whose round has ended early waits for the other.
            for edge in [edge for edge in self.edges if edge.lengths] or self.edges:
                edge.study(post)
            if not any(edge.lengths for edge in self.edges):
                self.next_sample += REST_POSTS
                return
        self.next_sample += 1 if is_first_round else SAMPLE_EVERY_POSTS


def _fixed(seen: list[_Pair]) -> _Pair | None:
    """The pair as a template has it, if it keeps its place."""
    offset, rest = _steady([pair.offset for pair in seen]), _steady([pair.rest for pair in seen]) or 0
    if offset is None:
        return None
    return _Pair(seen[0].key, offset, median_low(pair.reach for pair in seen), rest * (rest <= MOST_REST))


def _steady(counts: list[int]) -> int | None:
    """The usual count, if nearly all of a round's samples are within one of it."""
    usual = median_low(counts)
    return usual if sum(abs(count - usual) <= 1 for count in counts) >= ROUND_SAMPLES - MOST_MISSES else None

"""Reports each followed word once a thread. What it has reported is stored, and outlasts rebuilds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import msgpack

from detection.mentions.phrases import finder_for, mention, mention_key
from detection.messages import Mention
from detection.records import HOUR, Post
from detection.settings import BoardSettings
from detection.text import SplitPosts
from detection.text.packing import storable

# Fields of a board's facts: the time after which each word has been followed, and an hour's keys of threads.
FOLLOWED, TOLD = "followed", "told:"


class Follower:
    def __init__(self, stored_facts: Mapping[str, bytes], stored_clock: float) -> None:
        self._stored_clock = stored_clock
        self._followed: dict[str, float] = msgpack.decode(stored_facts.get(FOLLOWED, b"\x80"))
        self._by_hour: defaultdict[int, list[int]] = defaultdict(list)
        for field in [field for field in stored_facts if field.startswith(TOLD)]:
            self._by_hour[int(field.removeprefix(TOLD))] = np.frombuffer(stored_facts[field], "<u8").tolist()
        self._last_hour = {key: hour for hour in sorted(self._by_hour) for key in self._by_hour[hour]}
        self._changed: set[int] = set()
        self._unsaved: list[Mention] = []

    def find(
        self, batch: SplitPosts, posts: Sequence[Post], first: int, end: int, settings: BoardSettings
    ) -> list[Mention]:
        """Among those of the posts that the board has taken."""
        found = []
        for number, phrase in finder_for(settings.follow).candidates(batch, first, end):
            if not batch.posts["is_taken"][number]:
                continue
            key, hour = mention_key(posts[number], phrase), int(posts[number].created_at // HOUR)
            hours_ago = hour - self._last_hour.get(key, -np.inf)
            # A thread that goes on using the word is noted again each day, and so is never reported again.
            if hours_ago > 24 and (use := mention(batch, number, storable(posts[number]), phrase)):
                found += [use] * (hours_ago > 24 * settings.retention_days)
                self._last_hour[key] = hour
                self._by_hour[hour].append(key)
                self._changed.add(hour)
        self._unsaved += found
        return found

    def forget(self, author: str) -> None:
        self._unsaved = [found for found in self._unsaved if found.author != author]

    def expire(self, before: float) -> None:
        for hour in [hour for hour in self._by_hour if hour < before // HOUR]:
            self._changed.add(hour)
            for key in self._by_hour.pop(hour):
                if self._last_hour.get(key) == hour:
                    del self._last_hour[key]

    def take(self, follow: tuple[str, ...]) -> tuple[list[Mention], dict[str, bytes | None]]:
        """The mentions and the changes of facts since the last call."""
        facts = {
            f"{TOLD}{hour}": np.array(self._by_hour.get(hour, ()), "<u8").tobytes() or None
            for hour in self._changed
        }
        if self._followed.keys() != set(follow):
            self._followed = {word: self._followed.get(word, self._stored_clock) for word in follow}
            facts[FOLLOWED] = msgpack.encode(self._followed) if follow else None
        mentions, self._unsaved, self._changed = self._unsaved, [], set()
        return mentions, facts


def is_own_field(field: str) -> bool:
    return field == FOLLOWED or field.startswith(TOLD)

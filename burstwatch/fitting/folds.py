"""Deals labelled sets to folds, so that a board is never on both sides of a fit."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from burstwatch.fitting.sets import LabelledSet
from detection.errors import BurstwatchError


def deal(sets: Sequence[LabelledSet], together: Sequence[str], folds: int) -> list[int]:
    """The fold of each set. Sets of the same posts stay together, and so do those that one list names."""
    group_of = {labelled.posts_file: labelled.posts_file for labelled in sets}
    for listed in together:
        joined = set()
        for pattern in map(str.strip, listed.split(",")):
            if not (named := [its for its in sets if fnmatchcase(its.name, pattern)]):
                raise BurstwatchError(f"--together: no set is called {pattern!r}")
            joined |= {group_of[its.posts_file] for its in named}
        group_of = {file: min(joined) if group in joined else group for file, group in group_of.items()}
    # Sets with calm stories are few, so they are spread first; then the large ones.
    ranked = sorted(
        sets, key=lambda its: (not its.has_calm_stories, -its.posts_file.stat().st_size, its.name)
    )
    groups = list(dict.fromkeys(group_of[its.posts_file] for its in ranked))
    return [groups.index(group_of[its.posts_file]) % folds for its in sets]

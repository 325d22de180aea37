"""Counts terms and users per board and day in dictionaries. Usage: in_memory.py POSTS.jsonl"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from terms import day_of, terms_of


def count(path: Path) -> int:
    terms: defaultdict[object, Counter[str]] = defaultdict(Counter)
    users: defaultdict[object, Counter[str]] = defaultdict(Counter)
    with path.open("rb") as lines:
        for post in map(json.loads, lines):
            place = post["board"], day_of(post)
            terms[place].update(terms_of(post))
            users[place][post.get("author")] += 1
    return sum(map(Counter.total, users.values()))


print(count(Path(sys.argv[1])))

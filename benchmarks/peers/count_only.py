"""Counts terms and users per board and day in dictionaries. Usage: count_only.py POSTS.jsonl"""

import json
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

NOT_PROSE = re.compile(r"<blockquote.*?</blockquote>|<[^>]*>|https?://\S+", re.DOTALL)
WORDS = re.compile(r"\w+")
CHINESE = re.compile(r"[\u4e00-\u9fff]")


def terms_of(text: str) -> list[str]:
    prose = NOT_PROSE.sub(" ", text).lower()
    if not CHINESE.search(prose):
        return WORDS.findall(prose)
    # Only boards that need its dictionary pay for loading it.
    import rjieba

    return rjieba.cut(prose)


def count(path: Path) -> int:
    terms: defaultdict[object, Counter[str]] = defaultdict(Counter)
    users: defaultdict[object, Counter[str]] = defaultdict(Counter)
    with path.open("rb") as lines:
        for post in map(json.loads, lines):
            board_day = post["board"], post["created_at"][:10]
            terms[board_day].update(terms_of(f"{post['title']} {post['text']}"))
            users[board_day][post["author"]] += 1
    return sum(map(Counter.total, users.values()))


print(count(Path(sys.argv[1])))

"""The little that every peer does with a post: drop markup, find words, and name the day."""

import re
from typing import Any

import rjieba

NOT_PROSE = re.compile(r"<blockquote.*?</blockquote>|<[^>]*>|https?://\S+", re.DOTALL)
WORDS = re.compile(r"\w+")
CHINESE = re.compile(r"[\u4e00-\u9fff]")


def terms_of(post: dict[str, Any]) -> list[str]:
    prose = NOT_PROSE.sub(" ", f"{post.get('title') or ''} {post.get('text') or ''}").lower()
    return rjieba.cut(prose) if CHINESE.search(prose) else WORDS.findall(prose)


def day_of(post: dict[str, Any]) -> str | int:
    written = post["created_at"]
    return written[:10] if isinstance(written, str) else int(written // 86400)

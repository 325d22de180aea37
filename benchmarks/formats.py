"""The same posts in each format that burstwatch reads."""

import csv
import gzip
import io
import json
from collections.abc import Callable
from email.utils import format_datetime
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from msgspec.structs import asdict

from detection.messages import utc
from detection.records import Post

Posts = list[Post]


def _ours(posts: Posts) -> list[dict[str, Any]]:
    return [asdict(post) | {"created_at": utc(post.created_at).isoformat()} for post in posts]


def _lines(items: list[dict[str, Any]]) -> str:
    return "".join(f"{json.dumps(item)}\n" for item in items)


def _csv(posts: Posts) -> str:
    writer = csv.DictWriter(text := io.StringIO(), Post.__struct_fields__)
    writer.writeheader()
    writer.writerows(_ours(posts))
    return text.getvalue()


def _reddit(posts: Posts) -> str:
    return _lines(
        [
            {
                "id": p.id,
                "subreddit": p.board,
                "created_utc": p.created_at,
                "author": p.author,
                "body": p.text,
            }
            for p in posts
        ]
    )


def _discourse(posts: Posts) -> str:
    items = [
        {"id": n, "topic_id": n, "post_number": 1, "created_at": post["created_at"], "cooked": post["text"]}
        for n, post in enumerate(_ours(posts), 1)
    ]
    return json.dumps({"latest_posts": items})


def _hacker_news(posts: Posts) -> str:
    return _lines(
        [
            {
                "id": n,
                "type": "comment",
                "parent": n // 2,
                "time": p.created_at,
                "by": p.author,
                "text": p.text,
            }
            for n, p in enumerate(posts, 1)
        ]
    )


def _stack_exchange(posts: Posts) -> str:
    rows = (
        f'<row Id="{n}" PostTypeId="1" CreationDate="{post["created_at"]}" Body={quoteattr(post["text"])}/>\n'
        for n, post in enumerate(_ours(posts), 1)
    )
    return f"<posts>\n{''.join(rows)}</posts>"


def _rss(posts: Posts) -> str:
    items = (
        f"<item><guid>{post.url}</guid><pubDate>{format_datetime(utc(post.created_at))}</pubDate>"
        f"<description>{escape(post.text)}</description></item>\n"
        for post in posts
    )
    return f'<rss version="2.0"><channel><title>forum</title>\n{"".join(items)}</channel></rss>'


def _mbox(posts: Posts) -> str:
    return "".join(
        f"From {post.author}@forum.example {utc(post.created_at).ctime()}\n"
        f"From: {post.author}@forum.example\n"
        f"Date: {format_datetime(utc(post.created_at))}\nSubject: {post.title}\n"
        f"Message-ID: <{number}@forum.example>\n\nHello. {post.text}\n\n"
        for number, post in enumerate(posts)
    )


# By name: the file's suffix, and its content.
FORMATS: dict[str, tuple[str, Callable[[Posts], str | bytes]]] = {
    "JSON lines": (".jsonl", lambda posts: _lines(_ours(posts))),
    "JSON lines, newest first": (".jsonl", lambda posts: _lines(_ours(posts[::-1]))),
    "JSON lines, gzip": (".jsonl.gz", lambda posts: gzip.compress(_lines(_ours(posts)).encode(), 1)),
    "a JSON array": (".json", lambda posts: json.dumps(_ours(posts))),
    "CSV": (".csv", _csv),
    "a Reddit dump": (".jsonl", _reddit),
    "Discourse JSON": (".json", _discourse),
    "Hacker News items": (".jsonl", _hacker_news),
    "Stack Exchange XML": (".xml", _stack_exchange),
    "RSS": (".xml", _rss),
    "mbox": (".mbox", _mbox),
}

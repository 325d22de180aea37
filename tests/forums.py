"""Loopback servers that act as Discourse, Hacker News, a feed and a webhook do, faults included.

async with FakeDiscourse() as forum:
    forum.write("It is down", title="Outage", author="user17")
    forum.faults += [429, 500, "stall"]
    ...  # poll forum.url
"""

import asyncio
import json
import re
import time
from datetime import UTC, datetime
from email.utils import formatdate
from html import escape

from aiohttp import web
from aiohttp.test_utils import TestServer


class FakeSite:
    """Each of `faults` spoils one request: an HTTP status, "stall", "drip", "garbage", or a response."""

    def __init__(self):
        self.faults = []
        self.requests = []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._server = TestServer(app, host="127.0.0.1")
        await self._server.start_server()
        self._is_open = True
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    async def __aexit__(self, *_):
        self._is_open = False
        await self._server.close()

    async def _handle(self, request):
        self.requests.append(request)
        self.last_body = await request.read()
        match self.faults.pop(0) if self.faults else None:
            case None:
                response = self.answer(request)
                return web.Response(status=404) if response is None else response
            case "stall":
                return await asyncio.sleep(60, web.Response(status=504))
            case "drip":
                await (response := web.StreamResponse()).prepare(request)
                while self._is_open:
                    await response.write(b" ")
                    await asyncio.sleep(0.05)
                return response
            case "garbage":
                return web.Response(text="<h1>Back soon</h1>")
            case int(status):
                return web.Response(status=status, headers={"Retry-After": "0"})
            case response:
                return response

    def answer(self, request):
        raise NotImplementedError


class FakeDiscourse(FakeSite):
    """With `old_paging`, `before=N` means the 50 ids up to N. Only `KEY` sees the staff category."""

    KEY = "secret-key"
    GENERAL, SUPPORT, STAFF = 1, 2, 3

    def __init__(self, old_paging=False):
        super().__init__()
        self.old_paging = old_paging
        self.posts = []
        self.last_id = 0
        self.categories = [
            {"id": self.GENERAL, "name": "General", "slug": "general", "read_restricted": False},
            {"id": self.SUPPORT, "name": "Support", "slug": "support", "read_restricted": False},
            {"id": self.STAFF, "name": "Staff Room", "slug": "staff", "read_restricted": True},
        ]
        self._topics = {}

    def write(self, text="words", *, title="A topic", author="user17", at=None, topic_id=None, **fields):
        """Opens a topic, or replies to `topic_id`. Returns the post. Raise `last_id` to leave a gap."""
        self.last_id += 1
        topic_id = topic_id or self.last_id
        title, count = self._topics.get(topic_id, (title, 0))
        self._topics[topic_id] = title, count + 1
        post = {
            "id": self.last_id,
            "username": author,
            "created_at": datetime.fromtimestamp(at or time.time(), UTC).isoformat(),
            "cooked": f"<p>{escape(text)}</p>",
            "raw": text,
            "post_number": count + 1,
            "post_type": 1,
            "topic_id": topic_id,
            "topic_title": title,
            "topic_slug": "a-topic",
            "category_id": self.GENERAL,
            **fields,
        }
        self.posts.append(post)
        return post

    def answer(self, request):
        is_staff = request.headers.get("Api-Key") == self.KEY
        categories = [category for category in self.categories if is_staff or not category["read_restricted"]]
        if request.path == "/":
            return web.Response(text="<!DOCTYPE html><title>A forum</title>", content_type="text/html")
        if request.path == "/site.json":
            return web.json_response({"categories": categories})
        if request.path != "/posts.json":
            return None
        before = int(request.query.get("before", 0))
        posts = [post for post in self.posts if is_staff or post["category_id"] != self.STAFF]
        if self.old_paging:
            top = before or self.last_id
            posts = [post for post in posts if top - 50 < post["id"] <= top]
        else:
            posts = [post for post in posts if not before or post["id"] < before][-50:]
        return web.json_response({"latest_posts": posts[::-1]})


class FakeHackerNews(FakeSite):
    """Firebase at `url` and the search at `url`/search, which has indexed the ids up to `indexed_to`."""

    MAX_HITS = 100

    def __init__(self):
        super().__init__()
        self.items = {}
        self.unready = set()
        self.indexed_to = float("inf")

    def write(self, text="words", *, title="A story", author="user17", at=None, parent=None, **fields):
        item = {"id": len(self.items) + 1, "by": author, "time": int(at or time.time()), "text": text}
        item |= {"type": "comment", "parent": parent} if parent else {"type": "story", "title": title}
        self.items[item["id"]] = item | fields
        return self.items[item["id"]]

    def answer(self, request):
        if request.path == "/maxitem.json":
            return web.json_response(len(self.items))
        if match := re.fullmatch(r"/item/(\d+)\.json", request.path):
            item_id = int(match[1])
            return web.json_response(text="null") if item_id in self.unready else self._item(item_id)
        if request.path != "/search/search_by_date":
            return None
        after, before = map(int, re.findall(r"-?\d+", request.query["numericFilters"]))
        found = [
            self._hit(item)
            for item in reversed(self.items.values())
            if after < item["time"] < before and item["id"] <= self.indexed_to and not item.get("dead")
        ]
        return web.json_response({"hits": found[: self.MAX_HITS], "nbHits": len(found)})

    def _item(self, item_id):
        return web.json_response(self.items.get(item_id))

    def _hit(self, item):
        story = item
        while "parent" in story:
            story = self.items[story["parent"]]
        return {
            "objectID": str(item["id"]),
            "created_at_i": item["time"],
            "author": item["by"],
            "title": item.get("title"),
            "story_text" if story is item else "comment_text": item["text"],
            "story_id": story["id"],
        }


class FakeFeed(FakeSite):
    """RSS at `url`/feed.rss, which the page at `url` advertises. With `paged`, it links to older pages."""

    PAGE_SIZE = 20

    def __init__(self, paged=False):
        super().__init__()
        self.paged = paged
        self.entries = []

    def write(self, text="words", *, title="A topic", author="user17", at=None, dated=True):
        entry = {"id": len(self.entries) + 1}
        date = f"<pubDate>{formatdate(at or time.time())}</pubDate>" if dated else ""
        self.entries.append(
            f"<item><guid isPermaLink='false'>{entry['id']}</guid><title>{escape(title)}</title>{date}"
            f"<link>/posts/{entry['id']}</link><author>{escape(author)}</author>"
            f"<description>{escape(text)}</description></item>"
        )
        return entry

    def answer(self, request):
        if request.path == "/":
            link = '<link href="/feed.rss?a=1&amp;b=2" rel="alternate" type="application/rss+xml">'
            return web.Response(text=f"<html><head>{link}</head></html>", content_type="text/html")
        if request.path != "/feed.rss":
            return None
        etag = f'"{len(self.entries)}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        end = int(request.query.get("end", len(self.entries)))
        start = max(end - self.PAGE_SIZE, 0)
        older = f'<atom:link rel="next" href="?end={start}"/>' if self.paged and start else ""
        channel = f"<channel><title>A forum</title>{older}{''.join(self.entries[start:end][::-1])}</channel>"
        rss = f'<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom">{channel}</rss>'
        return web.Response(text=rss, content_type="application/rss+xml", headers={"ETag": etag})


class FakeWebhook(FakeSite):
    """Keeps the JSON of each request that it accepts."""

    def __init__(self):
        super().__init__()
        self.received = []

    def answer(self, request):
        self.received.append(json.loads(self.last_body))
        self.received_at = time.time()
        return web.Response(status=200)

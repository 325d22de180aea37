"""Loopback servers that act as Discourse, Lemmy, Hacker News, a feed and a webhook do, faults included.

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
from email.utils import format_datetime, formatdate
from html import escape
from zlib import crc32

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
    """With `old_paging`, `before=N` means the 50 ids up to N. Only `KEY` sees the restricted categories.

    `scopes` are the key's, or None for all. The other attributes are the site settings of the same meaning.
    """

    KEY = "secret-key"
    GENERAL, SUPPORT, STAFF = 1, 2, 3

    def __init__(self, old_paging=False):
        super().__init__()
        self.old_paging = old_paging
        self.scopes = None
        self.is_lazy = self.needs_login = False
        self.allowed_crawler = None
        self.posts = []
        self.last_id = 0
        self.categories = []
        for name in "General", "Support":
            self.add_category(name.lower(), name=name)
        self.add_category("staff", name="Staff Room", read_restricted=True)
        self._topics = {}

    def add_category(self, slug, parent=None, **fields):
        category = {"id": len(self.categories) + 1, "name": slug, "slug": slug, "read_restricted": False}
        self.categories.append(category | {"parent_category_id": parent} | fields)
        return category["id"]

    def restore(self, last_id):
        """Goes back to a backup that ends with this post."""
        self.posts = [post for post in self.posts if post["id"] <= last_id]
        self._topics = {post["topic_id"]: (post["topic_title"], post["post_number"]) for post in self.posts}
        self.last_id = last_id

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
        key, path = request.headers.get("Api-Key"), request.path
        if not key and self.allowed_crawler and self.allowed_crawler not in request.headers["User-Agent"]:
            return web.Response(status=403, text="Crawler is not allowed!")
        if path.endswith(".json"):
            return self._api(request, key)
        if match := re.fullmatch(r"/c/.*/(\d+)\.rss|/latest\.rss", path):
            return self._topic_feed(int(match[1] or 0))
        if path == "/" or path.startswith("/c/"):
            feed = f"{path}.rss" if path != "/" else "/latest.rss"
            head = f'<link rel="alternate" type="application/rss+xml" href="{feed}">' * (not self.needs_login)
            html = f'<!DOCTYPE html><meta name="generator" content="Discourse 3.4">{head}'
            return web.Response(text=html, content_type="text/html")
        return None

    def _api(self, request, key):
        shown = re.fullmatch(r"/c/(\d+)/show\.json", request.path)
        scope = "categories:show" if shown else {"/posts.json": "posts:list"}.get(request.path)
        if key and (key != self.KEY or (self.scopes is not None and scope not in self.scopes)):
            return self._error(403, "invalid_access")
        if self.needs_login and not key:
            return self._error(403, "not_logged_in")
        visible = {its["id"]: its for its in self.categories if key or not its["read_restricted"]}
        hidden = {its["id"] for its in self.categories} - visible.keys()
        if request.path == "/posts.json":
            return self._latest(int(request.query.get("before", 0)), hidden)
        if request.path == "/site.json":
            site = {"lazy_load_categories": True} if self.is_lazy else {"categories": list(visible.values())}
            return web.json_response(site)
        if shown and int(shown[1]) in hidden:
            return self._error(403, "invalid_access")
        if shown and int(shown[1]) in visible:
            return web.json_response({"category": visible[int(shown[1])]})
        if request.path == "/categories/find.json" and (found := self._find(request.query, visible)):
            return web.json_response({"categories": found})
        return self._error(404, "not_found")

    def _error(self, status, kind):
        return web.json_response({"errors": ["Not for you."], "error_type": kind}, status=status)

    def _latest(self, before, hidden):
        posts = [post for post in self.posts if post["category_id"] not in hidden]
        if self.old_paging:
            top = before or self.last_id
            posts = [post for post in posts if top - 50 < post["id"] <= top]
        else:
            posts = [post for post in posts if not before or post["id"] < before][-50:]
        return web.json_response({"latest_posts": posts[::-1]})

    def _find(self, query, visible):
        if "slug_path" not in query:
            return [visible[id] for id in map(int, query.getall("ids[]", [])) if id in visible]
        by_place, line = {(its["parent_category_id"], its["slug"]): its for its in visible.values()}, []
        for slug in query["slug_path"].split("/"):
            if not (category := by_place.get((line[-1]["id"] if line else None, slug))):
                return []
            line.append(category)
        return line

    def _topic_feed(self, category_id):
        items = [
            f"<item><guid>forum-topic-{post['topic_id']}</guid><title>{escape(post['topic_title'])}</title>"
            f"<link>{self.url}/t/a-topic/{post['topic_id']}</link><author>{post['username']}</author>"
            f"<pubDate>{format_datetime(datetime.fromisoformat(post['created_at']))}</pubDate>"
            f"<description>{escape(post['cooked'])}</description></item>"
            for post in reversed(self.posts)
            if post["post_number"] == 1 and category_id in (0, post["category_id"])
        ]
        return web.Response(text=f"<rss><channel>{''.join(items[:30])}</channel></rss>")


class FakeLemmy(FakeSite):
    """Version 3 of the API. With `is_version_1`, the list of comments has only its first page."""

    def __init__(self):
        super().__init__()
        self.is_private = self.is_version_1 = False
        self.views = {"post": [], "comment": []}

    def write(self, text="words", *, title="A post", author="user17", at=None, under=None, **fields):
        """A post, or a comment under one that this has returned. `community` says where a post goes."""
        kind, community = "comment" if under else "post", fields.pop("community", "help")
        number = sum(map(len, self.views.values())) + 1
        published = datetime.fromtimestamp(at or time.time(), UTC).isoformat()
        writing = {"id": number, "ap_id": f"{self.url}/{kind}/{number}", "published": published}
        writing |= {"content": text} if under else {"name": title, "body": text, "community": community}
        name, _, home = author.partition("@")
        creator = {"name": name, "local": not home, "actor_id": f"https://{home}/u/{name}"}
        self.views[kind].append({"creator": creator, "post": under, kind: writing | fields})
        return self.views[kind][-1][kind]

    def answer(self, request):
        if request.path == "/" or re.fullmatch(r"/c/\w+", request.path):
            return web.Response(text="<!DOCTYPE html><title>Lemmy</title>", content_type="text/html")
        if not (match := re.fullmatch(r"/api/v3/(post|comment)/list", request.path)):
            return None
        kind, query = match[1], request.query
        community, limit = query.get("community_name"), int(query.get("limit", 10))
        if self.is_private or community not in (None, "help", "news") or limit > 50:
            error = "instance_is_private" if self.is_private else "couldnt_find_community"
            return web.json_response({"error": error}, status=400)
        views = [view for view in self.views[kind] if community in (None, view["post"]["community"])]
        if query.get("sort") == "New":
            views.sort(
                key=lambda view: (view[kind].get("featured_community", False), view[kind]["published"])
            )
        page = 1 if self.is_version_1 and kind == "comment" else int(query.get("page", 1))
        return web.json_response({f"{kind}s": views[::-1][(page - 1) * limit : page * limit]})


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
        etag = f'"{crc32("".join(self.entries).encode())}"'
        if request.headers.get("If-None-Match") == etag:
            return web.Response(status=304)
        end = int(request.query.get("end", len(self.entries)))
        start = max(end - self.PAGE_SIZE, 0)
        older = f'<atom:link rel="next" href="?end={start}"/>' if self.paged and start else ""
        channel = f"<channel><title>A forum</title>{older}{''.join(self.entries[start:end][::-1])}</channel>"
        rss = f'<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom">{channel}</rss>'
        return web.Response(text=rss, content_type="application/rss+xml", headers={"ETag": etag})


class FakeReddit(FakeSite):
    """One anonymous request in each window, for all subreddits together. A 429 has no Retry-After."""

    def __init__(self, window_seconds, tells_limit=True):
        super().__init__()
        self.window_seconds, self.tells_limit = window_seconds, tells_limit
        self.served, self.throttled = [], 0
        self._reset_at = 0.0

    def answer(self, request):
        now = time.monotonic()
        is_allowed = now >= self._reset_at
        self._reset_at = now + self.window_seconds if is_allowed else self._reset_at
        limit = {"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": f"{self._reset_at - now:.3f}"}
        headers = limit if self.tells_limit else {}
        if not is_allowed:
            self.throttled += 1
            return web.Response(status=429, headers=headers)
        self.served.append(request.path)
        number = len(self.served)
        link = f"{self.url}{request.path.removesuffix('.rss')}/a1/a_title/c{number}/"
        entry = f'<id>t1_c{number}</id><link href="{link}"/><title>A title</title><content>words</content>'
        return web.Response(text=f"<feed><entry>{entry}</entry></feed>", headers=headers)


class FakeWebhook(FakeSite):
    """Keeps the JSON of each request that it accepts."""

    def __init__(self):
        super().__init__()
        self.received = []

    def answer(self, request):
        self.received.append(json.loads(self.last_body))
        self.received_at = time.time()
        return web.Response(status=200)

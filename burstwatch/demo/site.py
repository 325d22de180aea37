"""The served demo's forum as a site, so that a post's link opens the post."""

from collections import defaultdict
from collections.abc import Iterable
from html import escape
from itertools import cycle, permutations
from random import Random

from aiohttp import web
from msgspec.structs import replace

from burstwatch.demo.chatter import BOARDS
from detection.messages import utc
from detection.records import Post

# The chatter's own titles are made-up words, which would make the summary unreadable.
TITLES = (
    *("Which {} goes with my {}?", "How do I pick a {} for the {}?", "Where is the {} of this {}?"),
    *("Does the {} matter for a {}?", "My first {} and its {}", "Notes on {} and {}"),
    *("Is one {} enough for each {}?", "An idea for the {} and the {}", "What comes first, {} or {}?"),
)
PAGE = """<!doctype html><html lang="en"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><title>{title}</title><style>
body {{ max-width: 42rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 sans-serif }}
article {{ padding: .8rem; border-top: 1px solid #8884 }}
:target {{ background: #fc03 }} small {{ opacity: .7 }}
</style><small>A thread of the demo's generated forum, on {board}</small><h1>{title}</h1>{posts}</html>"""


class Site:
    def __init__(self) -> None:
        self._origin = ""
        self._threads: defaultdict[tuple[str, str], list[Post]] = defaultdict(list)
        self._titles = {board.name: cycle(_titles(board.jargon)) for board in BOARDS}

    def publish(self, posts: Iterable[Post]) -> list[Post]:
        """The posts, with their addresses here."""
        published = []
        for post in posts:
            is_chatter = post.title and post.thread_id[0].isdigit()
            title = next(self._titles[post.board]) if is_chatter else post.title
            url = f"{self._origin}/forum/{post.board}/{post.thread_id}#{post.id}"
            published.append(replace(post, title=title, url=url))
            self._threads[post.board, post.thread_id].append(published[-1])
        return published

    def served_at(self, url: str) -> None:
        # A browser cannot open the address that stands for all of a machine's.
        self._origin = url.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/forum/{board}/{thread}", self._thread)]

    async def _thread(self, request: web.Request) -> web.Response:
        if not (posts := self._threads.get((request.match_info["board"], request.match_info["thread"]))):
            raise web.HTTPNotFound(text="the demo's forum has no such thread")
        articles = "".join(
            f'<article id="{escape(post.id)}"><small>{escape(post.author)}, '
            f"{utc(post.created_at):%d %b %H:%M} UTC</small><br>{escape(post.text)}</article>"
            for post in posts
        )
        title = escape(posts[0].title or "An earlier thread")
        page = PAGE.format(title=title, board=escape(posts[0].board), posts=articles)
        return web.Response(text=page, content_type="text/html")


def _titles(jargon: str) -> list[str]:
    titles = [title.format(*words) for title in TITLES for words in permutations(jargon.split(), 2)]
    Random(0).shuffle(titles)
    return titles

"""Finds out what kind of source an address is."""

import html
import re
from contextlib import suppress

from streams.formats.feed_xml import NotAFeed, parse_feed
from streams.http import Client, Reply, RequestError
from streams.sources.client import AccessDenied
from streams.sources.discourse import DiscoursePoller
from streams.sources.feed import FeedPoller
from streams.sources.hackernews import HackerNewsPoller
from streams.sources.lemmy import LemmyPoller
from streams.sources.poller import Poller
from streams.sources.settings import SourceSettings

Api = DiscoursePoller | LemmyPoller

_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_BY_DISCOURSE = re.compile(rb'name="generator" content="Discourse')
_LINK_TAG = re.compile(r"<link\s[^<>]*>", re.IGNORECASE)
_FEED_TYPE = re.compile(r"application/(?:rss|atom)\+xml")
_HREF = re.compile(r"""\shref\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)


async def open_poller(client: Client, settings: SourceSettings, newest_post_at: float | None) -> Poller:
    """A feed if the address is one; else Discourse's or Lemmy's API; else the feed that the page advertises.

    For a category or a community the API comes first, since their feeds have no replies.
    """
    if settings.known_kind == "hackernews":
        return HackerNewsPoller(client, settings)
    apis: list[Api] = [DiscoursePoller(client, settings, newest_post_at), LemmyPoller(client, settings)]
    for api in apis:
        if api.kind == settings.known_kind:
            return api
    if settings.kind or settings.is_reddit:
        apis = []
    # A private feed's address may hold a token that the API does not take.
    with suppress(AccessDenied):
        if section := await _first_to_answer([api for api in apis if api.is_section]):
            return section
    try:
        page = await client.get(settings.url)
    except RequestError as error:
        if error.is_refusal and (answering := await _first_to_answer(apis)):
            return answering
        raise
    if _is_feed(page):
        return FeedPoller(client, settings, settings.url)
    if answering := await _first_to_answer(apis):
        return answering
    if feed_url := _advertised_feed(page, settings.url):
        return FeedPoller(client, settings, feed_url)
    if _BY_DISCOURSE.search(page.body):
        raise RequestError("this Discourse shows a visitor no posts: make an API key, and set `api_key_env`")
    if settings.is_reddit:
        raise RequestError("give a subreddit's feeds: its address with /comments.rss, and with /new.rss")
    raise RequestError(
        "it is not Discourse, Lemmy or a feed, and advertises none on its host: give a feed's address"
    )


async def _first_to_answer(apis: list[Api]) -> Api | None:
    for api in apis:
        try:
            await api.probe()
        except RequestError as error:
            # A temporary failure must not turn a forum into a feed, whose posts have other ids.
            if isinstance(error, AccessDenied) or not error.is_refusal:
                raise
        else:
            return api
    return None


def _is_feed(page: Reply) -> bool:
    try:
        return not _WEB_PAGE.match(page.body) and bool(parse_feed(page.body))
    except NotAFeed:
        return False


def _advertised_feed(page: Reply, asked_url: str) -> str | None:
    """The first one on the page's own site."""
    for tag in _LINK_TAG.findall(page.body.decode(errors="replace")):
        href = _FEED_TYPE.search(tag) and _HREF.search(tag)
        if href and (url := page.link_on_site(html.unescape(href[1]), asked_url)):
            return url
    return None

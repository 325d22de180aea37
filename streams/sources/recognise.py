"""Finds out what kind of source an address is."""

import html
import re

from yarl import URL

from streams.formats.feed_xml import NotAFeed, parse_feed
from streams.http import Client, Reply, RequestError
from streams.sources.discourse import DiscoursePoller
from streams.sources.feed import FeedPoller
from streams.sources.hackernews import HackerNewsPoller
from streams.sources.poller import Poller
from streams.sources.settings import SourceSettings

_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.IGNORECASE)
_LINK_TAG = re.compile(r"<link\s[^<>]*>", re.IGNORECASE)
_FEED_TYPE = re.compile(r"application/(?:rss|atom)\+xml")
_HREF = re.compile(r"""\shref\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)


async def open_poller(client: Client, settings: SourceSettings) -> Poller:
    """A feed if the address is one; else Discourse's API; else the feed that the page advertises."""
    if settings.known_kind == "hackernews":
        return HackerNewsPoller(client, settings)
    discourse = DiscoursePoller(client, settings)
    if settings.known_kind == "discourse":
        return discourse
    try:
        page = await client.get(settings.url)
    except RequestError as error:
        if error.is_refusal and settings.kind is None and await _answers(discourse):
            return discourse
        raise
    if _is_feed(page):
        return FeedPoller(client, settings, settings.url)
    if settings.kind is None and await _answers(discourse):
        return discourse
    if feed_url := _advertised_feed(page):
        return FeedPoller(client, settings, feed_url)
    raise RequestError(
        "it is not Discourse or a feed, and advertises none on its host: give a feed's address"
    )


async def _answers(discourse: DiscoursePoller) -> bool:
    try:
        await discourse.latest()
    except RequestError as error:
        # A passing failure must not turn a Discourse into a feed, whose posts have other ids.
        if error.is_refusal:
            return False
        raise
    return True


def _is_feed(page: Reply) -> bool:
    try:
        return not _WEB_PAGE.match(page.body) and bool(parse_feed(page.body))
    except NotAFeed:
        return False


def _advertised_feed(page: Reply) -> str | None:
    """The first one on the page's own host: a page does not get to send us elsewhere."""
    base = URL(page.url)
    for tag in _LINK_TAG.findall(page.body.decode(errors="replace")):
        if _FEED_TYPE.search(tag) and (href := _HREF.search(tag)):
            url = base.join(URL(html.unescape(href[1])))
            if url.host == base.host and url.explicit_port == base.explicit_port:
                return str(url)
    return None

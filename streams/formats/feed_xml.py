"""The entries of an RSS or Atom document.

It is read with lxml. feedparser is 50 times slower, and quadratic in fields that a forum's users can write.
"""

import re
from typing import Any

from lxml import etree
from msgspec import Struct

from detection.errors import BurstwatchError

MAX_FEED_BYTES = 10_000_000

_PREFIXES = {
    "http://www.w3.org/2005/Atom": "",
    "http://purl.org/atom/ns#": "",
    "http://purl.org/rss/1.0/": "",
    "http://backend.userland.com/rss2": "",
    "http://purl.org/dc/elements/1.1/": "dc:",
    "http://purl.org/rss/1.0/modules/content/": "content:",
}
# Forums write bare ampersands, HTML's entities, halves of emoji and control characters. XML allows none.
_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z)|&#(?!5[5-7]\d{3};)\d{1,6};|&#x(?![dD][89a-fA-F]\w\w;)[0-9a-fA-F]{1,5};)"
    rb"|&(?:(amp|lt|gt|quot|apos);)?",
    re.DOTALL,
)
# After any error in a document, libxml2 drops named entities but keeps numbered ones.
_NUMBERED = {b"lt": b"&#60;", b"gt": b"&#62;", b"quot": b"&#34;", b"apos": b"&#39;"}
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))


class Entry(Struct):
    id: str
    link: str
    title: str
    text: str
    author: str
    date: str
    # The date is that of publication, which an edit does not move.
    keeps_date: bool


class Feed(Struct):
    site: str
    next_page: str
    entries: list[Entry]


class NotAFeed(BurstwatchError):
    pass


def parse_feed(content: bytes) -> Feed:
    """Forgives broken XML. Raises BurstwatchError for what is no feed or is unsafe to parse."""
    if len(content) > MAX_FEED_BYTES:
        raise BurstwatchError(f"the feed is over {MAX_FEED_BYTES // 10**6} MB")
    try:
        return _feed(_root(content.lstrip()))
    except (etree.XMLSyntaxError, ValueError) as error:
        raise NotAFeed("it is not a readable RSS or Atom feed") from error


def _feed(root: Any) -> Feed:
    if root is None or root.tag.rpartition("}")[2] not in ("rss", "feed", "RDF"):
        raise NotAFeed("it is not an RSS or Atom feed")
    if (declared := root.getroottree().docinfo.internalDTD) and declared.entities():
        raise BurstwatchError("it declares XML entities, which are refused")
    channel = next(root.iterchildren("{*}channel"), root)
    elements, entries = list(root.iter("{*}item", "{*}entry")), []
    # Each is let go when done: lxml takes quadratic time to clear an element whose children are still held.
    while elements:
        element = elements.pop()
        entries.append(_entry(element))
        # An unclosed tag puts all later entries inside its own.
        element.clear()
    return Feed(_link(channel), _link(channel, "next"), entries[::-1])


def _root(content: bytes) -> Any:
    content = content.translate(None, _CONTROLS)
    content = _AMPERSAND.sub(lambda match: match[1] or _NUMBERED.get(match[2], b"&#38;"), content)
    # Whatever it declares, what decodes as UTF-8 is UTF-8: a file may have been converted on its way here.
    is_utf8 = content.decode(errors="ignore").encode() == content
    parser = etree.XMLParser(recover=True, resolve_entities=False, encoding="utf-8" if is_utf8 else None)
    return etree.fromstring(content, parser)


def _entry(element: Any) -> Entry:
    children = {_name(child.tag): child for child in element.iterchildren("*", reversed=True)}

    def first(*names: str) -> str:
        return next(filter(None, (_words(children[name]) for name in names if name in children)), "")

    entry_id, published = first("guid", "id"), first("pubDate", "published", "issued")
    return Entry(
        id=entry_id,
        link=_link(element) or (entry_id if entry_id.startswith(("http://", "https://")) else ""),
        title=first("title"),
        text=first("content:encoded", "content", "description", "summary"),
        author=element.findtext("{*}author/{*}name", "").strip() or first("dc:creator", "author"),
        # An edit moves `updated`, so it is the last choice.
        date=published or first("dc:date", "updated"),
        keeps_date=bool(published),
    )


def _name(tag: str) -> str:
    namespace, _, name = tag.removeprefix("{").rpartition("}")
    return _PREFIXES.get(namespace, namespace) + name


def _words(element: Any) -> str:
    """Its text, with the markup of any elements in it."""
    inner = (etree.tostring(child, encoding=str) for child in element)
    return "".join([element.text or "", *inner]).strip()


def _link(element: Any, relation: str = "alternate") -> str:
    links = (link for link in element.iterchildren("{*}link") if link.get("rel", "alternate") == relation)
    return next(filter(None, ((link.get("href") or link.text or "").strip() for link in links)), "")

"""RSS and Atom. Neither has threads, so those are read from the links that forum software writes."""

import calendar
import re
from io import BytesIO
from typing import Any
from urllib.parse import urljoin

import feedparser
from feedparser.encodings import convert_to_utf8
from msgspec import Struct

from detection.errors import BurstwatchError
from detection.records import Post
from streams.codec import MAX_NAME_LENGTH, MAX_URL_LENGTH, InvalidRecord, read_time
from streams.formats.names import digest
from streams.formats.reddit import PLACEHOLDERS

MAX_FEED_BYTES = 10_000_000

_PROLOG_END = re.compile(rb"<\w")
_DISCOURSE = re.compile(r"/t/[^/]+/(\d+)(?:/(\d+))?(?:\?[^#]*)?(?:#post_(\d+))?$")
_REDDIT = re.compile(r"/(?:r|user)/[^/]+/comments/(\w+)")
_REDDIT_FOOTER = "&#32; submitted by &#32;"
_PHPBB = re.compile(r"viewtopic\.php")
_XENFORO = re.compile(r"threads/(?:[^/]*\.)?(\d+)(?:/|$)")
# phpBB puts the forum's name before the subject.
_SUBJECT = re.compile(r"(?:.*? • )?(Re: ?)?(.*)", re.DOTALL)


class Feed(Struct):
    site: str
    next_page: str
    entries: list[Any]


class NotAFeed(BurstwatchError):
    pass


def parse_feed(content: bytes) -> Feed:
    """Forgives broken XML. Raises BurstwatchError for what is no feed or is unsafe to parse."""
    if len(content) > MAX_FEED_BYTES:
        raise BurstwatchError(f"the feed is over {MAX_FEED_BYTES // 10**6} MB")
    try:
        content = _without_entities(convert_to_utf8({}, content, {}))
        # Given bytes rather than a stream, feedparser would try them as a file's name.
        parsed = feedparser.parse(BytesIO(content), sanitize_html=False, resolve_relative_uris=False)
    except BurstwatchError:
        raise
    # Its forgiving parser fails in many ways on what it cannot forgive.
    except Exception as error:
        raise NotAFeed("it is not a readable RSS or Atom feed") from error
    if not parsed.get("version"):
        raise NotAFeed("it is not an RSS or Atom feed")
    pages = [link.get("href", "") for link in parsed.feed.get("links", []) if link.get("rel") == "next"]
    return Feed(parsed.feed.get("link", ""), pages[0] if pages else "", parsed.entries)


def _without_entities(xml: bytes) -> bytes:
    if b"<!ENTITY" in _PROLOG_END.split(xml, maxsplit=1)[0]:
        raise BurstwatchError("it declares XML entities, which are refused")
    # Further down it can only be a post's words, or a trick.
    return xml.replace(b"<!ENTITY", b"&lt;!ENTITY")


def entry_id(entry: Any) -> str:
    given: str = entry.get("id") or entry.get("link") or ""
    if 0 < len(given) <= MAX_NAME_LENGTH:
        return given
    return digest(given, entry.get("title"), entry.get("summary"))


def entry_post(entry: Any, board: str, base_url: str, seen_at: float | None = None) -> Post:
    """`seen_at` dates an entry that has no date."""
    # An edit moves `updated`, so it is only the second choice.
    date = entry.get("published_parsed") or ("updated_parsed" in entry and entry["updated_parsed"])
    created_at = calendar.timegm(date) if date and date.tm_year > 0 else seen_at
    if created_at is None:
        raise InvalidRecord("bad_date", "the entry has no readable date")
    url = _absolute(entry.get("link", ""), base_url)
    text = (entry["content"][0].get("value") if entry.get("content") else entry.get("summary")) or ""
    post = Post(entry_id(entry), board, read_time(created_at), text, entry.get("title", ""), url=url)
    post.thread_id = post.id
    post.author = _author(entry.get("author", ""))
    _place_in_thread(post)
    return post


def _absolute(link: str, base_url: str) -> str:
    try:
        url = urljoin(base_url, link) if 0 < len(link) <= MAX_URL_LENGTH else ""
    except ValueError:
        return ""
    return url if url.startswith(("http://", "https://")) else ""


def _author(written: str) -> str:
    """Discourse writes "@handle Full Name", and Reddit "/u/handle"."""
    author = written[1:].partition(" ")[0] if written.startswith("@") else written.removeprefix("/u/")
    return "" if author in PLACEHOLDERS else author


def _place_in_thread(post: Post) -> None:
    is_reply = False
    if match := _REDDIT.search(post.url):
        post.thread_id, is_reply = f"t3_{match[1]}", post.id.startswith("t1_")
        post.text = post.text.partition(_REDDIT_FOOTER)[0]
    elif match := _DISCOURSE.search(post.url):
        post.thread_id, is_reply = match[1], (match[3] or match[2] or "1") != "1"
    elif match := _XENFORO.search(post.url):
        post.thread_id = match[1]
    elif _PHPBB.search(post.url) and (match := _SUBJECT.fullmatch(post.title)):
        # Its links name the post and seldom the topic, so the subject has to do.
        post.thread_id, is_reply, post.title = digest(match[2]), bool(match[1]), match[2]
    if is_reply:
        post.title = ""

"""A feed's entry. Feeds have no threads, so those are read from the links that forum software writes."""

import re
from urllib.parse import urljoin

from detection.records import Post
from streams.codec import MAX_NAME_LENGTH, MAX_URL_LENGTH, InvalidRecord
from streams.formats.dates import read_internet_date
from streams.formats.feed_xml import Entry
from streams.formats.names import digest
from streams.formats.reddit import PLACEHOLDERS

_ADDRESS_AND_NAME = re.compile(r"[^\s@]++@\S++ \((.+)\)")
_DISCOURSE = re.compile(r"/t/[^/]+/(\d+)(?:/(\d+))?(?:\?[^#]*)?(?:#post_(\d+))?$")
_REDDIT = re.compile(r"/(?:r|user)/[^/]+/comments/(\w+)")
_REDDIT_FOOTER = "&#32; submitted by &#32;"
_PHPBB = re.compile(r"viewtopic\.php")
_XENFORO = re.compile(r"threads/(?:[^/]*\.)?(\d+)(?:/|$)")
# phpBB puts the forum's name before the subject.
_SUBJECT = re.compile(r"(?:.*? • )?(Re: ?)?(.*)", re.DOTALL)


def entry_id(entry: Entry) -> str:
    given = entry.id or entry.link
    return given if 0 < len(given) <= MAX_NAME_LENGTH else digest(given, entry.title, entry.text)


def entry_post(entry: Entry, board: str, base_url: str, seen_at: float | None = None) -> Post:
    """`seen_at` dates an entry that has no date."""
    created_at = read_internet_date(entry.date) or seen_at
    if created_at is None:
        raise InvalidRecord("bad_date", "the entry has no readable date")
    post_id, url = entry_id(entry), _absolute(entry.link, base_url)
    post = Post(post_id, board, created_at, entry.text, entry.title, post_id, _author(entry.author), url)
    _place_in_thread(post)
    return post


def _absolute(link: str, base_url: str) -> str:
    try:
        url = urljoin(base_url, link) if 0 < len(link) <= MAX_URL_LENGTH else ""
    except ValueError:
        return ""
    return url if url.startswith(("http://", "https://")) else ""


def _author(written: str) -> str:
    """Discourse writes "@handle Full Name", Reddit "/u/handle", and RSS itself "address (Name)"."""
    if match := _ADDRESS_AND_NAME.fullmatch(written):
        return match[1]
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

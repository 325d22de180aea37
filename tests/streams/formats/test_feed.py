import re

import pytest

from streams.formats.feed import entry_post
from streams.formats.feed_xml import parse_feed

SITE = "https://forum.example.org"


def post_of(item, encoding="utf-8"):
    rss = f'\n<?xml version="1.0" encoding="{encoding}"?><rss><channel><item>{item}</item></channel></rss>'
    [entry] = parse_feed(rss.encode(encoding)).entries
    return entry_post(entry, "b", SITE, seen_at=1.0)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("AT&T&nbsp;is \x0bdown &lt;b&gt;now", "AT&T&nbsp;is down <b>now"),
        ("<![CDATA[a &amp; b&nbsp;<!ENTITY c>]]>", "a &amp; b&nbsp;<!ENTITY c>"),
        ("caf&#233; &#55357;&#xDE00;", "café &#55357;&#xDE00;"),
        ("one <b>two</b> three", "one <b>two</b> three"),
    ],
)
def test_sloppy_xml_loses_no_words(written, text):
    assert post_of(f"<description>{written}</description>").text == text


@pytest.mark.parametrize("encoding", ["gbk", "big5", "shift_jis"])
def test_the_declared_encoding_is_used(encoding):
    assert post_of("<title>地震</title>", encoding).title == "地震"


def test_a_stray_byte_costs_one_letter():
    feed = parse_feed(b"<rss><channel><item><title>caf\xe9 &lt;3 caf\xc3\xa9</title></item></channel></rss>")
    assert feed.entries[0].title == "caf\ufffd <3 café"


def test_an_unclosed_tag_costs_no_other_entry():
    items = "".join(f"<item><description>{text}</description></item>" for text in ("a<br><br>", "&lt;3", "c"))
    feed = parse_feed(f"<rss><channel>{items}</channel></rss>".encode())
    assert [re.sub("</?(br|item)/?>", "", entry.text) for entry in feed.entries] == ["a", "<3", "c"]


@pytest.mark.parametrize("author", ["user17", "@user17 A Name", "/u/user17", "a@example.org (user17)"])
def test_an_author_is_a_handle(author):
    assert post_of(f"<author>{author}</author>").author == "user17"


@pytest.mark.parametrize(
    ("link", "guid", "thread_id", "title"),
    [
        ("/t/login/7", "x", "7", "Down"),
        ("/t/login/7/3", "x", "7", ""),
        ("/threads/login.7/", "x", "7", "Down"),
        ("/r/help/comments/a1/down/b2/", "t1_b2", "t3_a1", ""),
        ("/post/7", "x", "x", "Down"),
    ],
)
def test_the_link_tells_the_thread(link, guid, thread_id, title):
    post = post_of(f"<guid>{guid}</guid><link>{link}</link><title>Down</title>")
    assert (post.thread_id, post.title, post.url) == (thread_id, title, SITE + link)


def test_a_link_is_a_web_address_or_nothing():
    assert post_of("<link>javascript:alert(1)</link>").url == ""


def test_rss_1_has_its_items_beside_the_channel():
    feed = parse_feed(
        b'<RDF xmlns="http://purl.org/rss/1.0/" xmlns:d="http://purl.org/dc/elements/1.1/" xmlns:m="media">'
        b"<channel><link>site</link></channel>"
        b"<item><m:title>A picture</m:title><title>Down</title><d:date>2024-03-15</d:date></item></RDF>"
    )
    assert (feed.site, feed.entries[0].title, feed.entries[0].date) == ("site", "Down", "2024-03-15")

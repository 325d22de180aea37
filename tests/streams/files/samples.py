"""One small conversation, as each kind of site exports it: user1 asks, and user2 answers a minute later."""

import json

from streams.files import ReadOptions, read_batches

ASKED, ANSWERED = 1_710_496_800.0, 1_710_496_860.0
TIMES = "2024-03-15T10:00:00Z", "2024-03-15T10:01:00Z"
MAIL_TIMES = "Fri, 15 Mar 2024 11:00:00 +0100", "Fri, 15 Mar 2024 10:01:00 GMT"
TITLE, QUESTION, ANSWER = "Login is down", "No café for me", "Same here"


def _lines(items):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in items)


def _listing(kind, item):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": item}, {"kind": "more"}]}}


_OURS = [
    {"id": 1, "author": "user1", "created_at": TIMES[0], "title": TITLE, "text": QUESTION},
    {"id": 2, "author": "user2", "created_at": TIMES[1], "title": None, "text": ANSWER},
]
_FLAT = [
    {"ID": 1, "Topic": 1, "User": {"name": "user1"}, "Date": ASKED, "Subject": TITLE, "Body": QUESTION},
    {"ID": 2, "Topic": 1, "User": {"name": "user2"}, "Date": ANSWERED * 1000, "Body": ANSWER},
]
_REDDIT = [
    {"subreddit": "help"} | item
    for item in (
        {"id": "a1", "author": "user1", "created_utc": str(int(ASKED)), "title": TITLE, "selftext": QUESTION},
        {"id": "b2", "author": "user2", "created_utc": ANSWERED, "body": ANSWER, "link_id": "t3_a1"},
    )
]
_DISCOURSE = [
    {"topic_id": 7, "post_number": item["id"]} | item
    for item in (
        {"id": 3, "username": "user3", "created_at": TIMES[1], "cooked": "A whisper", "post_type": 4},
        {"id": 2, "username": "user2", "created_at": TIMES[1], "cooked": ANSWER},
        {"id": 1, "username": "user1", "created_at": TIMES[0], "cooked": QUESTION},
    )
]
_HACKER_NEWS = [
    {"id": 2, "type": "comment", "by": "user2", "time": ANSWERED, "text": ANSWER, "parent": 1},
    None,
    {"id": 3, "type": "comment", "deleted": True, "time": ANSWERED, "parent": 1},
    {"id": 1, "type": "story", "by": "user1", "time": ASKED, "title": TITLE, "text": QUESTION},
]
_HITS = [
    {"objectID": "2", "author": "user2", "created_at_i": ANSWERED, "comment_text": ANSWER, "story_id": 1},
    {"objectID": "1", "author": "user1", "created_at_i": ASKED, "title": TITLE, "story_text": QUESTION},
]
_CSV = f"""\
id,thread_id,author,created_at,title,text
1,1,user1,{TIMES[0]},{TITLE},"{QUESTION}"
2,1,user2,{TIMES[1]},,{ANSWER}
"""
_RSS = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><link>https://forum.example.org</link>
<item><guid>post-2</guid><title>{TITLE}</title><dc:creator>@user2 Second User</dc:creator>
<link>https://forum.example.org/t/login/7#post_2</link><pubDate>{MAIL_TIMES[1]}</pubDate>
<description><![CDATA[{ANSWER}]]></description></item>
<item><guid>post-1</guid><title>{TITLE}</title><dc:creator>@user1</dc:creator>
<link>https://forum.example.org/t/login/7#post_1</link><pubDate>{MAIL_TIMES[0]}</pubDate>
<description>{QUESTION}</description></item>
</channel></rss>
"""
_ATOM = f"""\
<feed xmlns="http://www.w3.org/2005/Atom"><link href="https://forum.example.org/"/>
<entry><id>p2</id><title>Help • Re: {TITLE}</title><author><name>user2</name></author>
<link href="/viewtopic.php?p=2"/><updated>{TIMES[1]}</updated><content>{ANSWER}</content></entry>
<entry><id>p1</id><title>Help • {TITLE}</title><author><name>user1</name></author>
<link href="/viewtopic.php?p=1"/><published>{TIMES[0]}</published><updated>2024-04-01T00:00:00Z</updated>
<content>{QUESTION}</content></entry>
</feed>
"""
_STACK_EXCHANGE = f"""\
\ufeff<?xml version="1.0" encoding="utf-8"?>
<posts>
<row Id="1" PostTypeId="1" CreationDate="{TIMES[0]}" OwnerUserId="user1" Title="{TITLE}" Body="{QUESTION}" />
<row Id="2" PostTypeId="2" CreationDate="{TIMES[1]}" OwnerDisplayName="user2" ParentId="1" Body="{ANSWER}" />
<row Id="3" PostTypeId="5" CreationDate="{TIMES[1]}" Body="A tag's description" />
</posts>
"""
_MBOX = f"""\
From user1 at example.org  Fri Mar 15 10:00:00 2024
From: user1 at example.org (user1)
Date: {MAIL_TIMES[0]}
Subject: [help] =?utf-8?q?Login_is?= down
Message-ID: <1@example.org>
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

No caf=E9 for me

From user2@example.org Fri Mar 15 10:01:00 2024
From: user2 <user2@example.org>
Subject: Re: [help] {TITLE}
In-Reply-To: <1@example.org>
Message-ID: <2@example.org>
Content-Type: multipart/mixed; boundary="cut"

--cut
Content-Type: text/plain
Content-Disposition: attachment; filename="log.txt"

A log
--cut
Content-Type: text/plain

{ANSWER}
--cut--
"""

SAMPLES = {
    name: text.encode()
    for name, text in {
        "ours": _lines(item | {"board": "b", "thread_id": 1} for item in _OURS),
        "ours in an array": json.dumps([item | {"board": "b", "thread_id": 1} for item in _OURS], indent=1),
        "ours by pandas": _lines(item | {"board": "b", "thread_id": 1.0} for item in _OURS),
        "flat objects": _lines(_FLAT),
        "flat objects in a page": json.dumps({"results": _FLAT, "next": None}),
        "csv": _CSV,
        "tsv": _CSV.replace(",", "\t"),
        "reddit dump": _lines(_REDDIT),
        "reddit thread": json.dumps([_listing("t3", _REDDIT[0]), _listing("t1", _REDDIT[1])]),
        "discourse": json.dumps({"latest_posts": [item | {"topic_title": TITLE} for item in _DISCOURSE]}),
        "discourse topic": json.dumps({"title": TITLE, "post_stream": {"posts": _DISCOURSE}}, indent=2),
        "hacker news": _lines(_HACKER_NEWS),
        "hacker news search": json.dumps({"hits": _HITS}),
        "rss": _RSS,
        "atom": _ATOM,
        "stack exchange": _STACK_EXCHANGE,
        "mbox": _MBOX,
    }.items()
}


def read(folder, content, **options):
    """The posts and the dead letters of a file with this content and a name that tells nothing."""
    path = folder / "export"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    batches = list(read_batches([str(path)], ReadOptions(**options)))
    return (
        [record for batch in batches for record in batch.records],
        [letter for batch in batches for letter in batch.dead_letters],
    )

"""What holds for every format, and what is particular to each but tables."""

import gzip
import json
import random

import pytest

from detection.errors import BurstwatchError
from streams.codec import decode_record, encode_record
from streams.files import input_file
from tests.streams.files.samples import ANSWER, ANSWERED, ASKED, QUESTION, SAMPLES, TITLE, read

SAVED = {
    "plain": lambda content: content,
    "gzip": gzip.compress,
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "cr": lambda content: content.replace(b"\n", b"\r"),
    "bom": lambda content: content.decode("utf-8-sig").encode("utf-8-sig"),
    "utf-16": lambda content: content.decode("utf-8-sig").encode("utf-16"),
    "trailing spaces": lambda content: content.replace(b"\n", b" \n"),
    "no last newline": bytes.rstrip,
}
FRAGMENTS = [
    *(bytes([byte]) for byte in b'\0\xff\r\n"\\,;<>&[]{}(=-'),
    *(b"null", b"NaN", b"1e999", b"9" * 5000, b"\\ud800", b"[" * 5000, b"<a>" * 50, b"&#xD800;", b"=?x?b?"),
]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_conversation(tmp_path, name, saved):
    (asked, answered), letters = read(tmp_path, SAVED[saved](SAMPLES[name]))
    assert [(post.created_at, post.author, post.title, post.text.strip()) for post in (asked, answered)] == [
        (ASKED, "user1", TITLE, QUESTION),
        (ANSWERED, "user2", "", ANSWER),
    ]
    assert asked.thread_id == answered.thread_id != ""
    assert (asked.board, letters) == (answered.board, [])
    assert asked.id != answered.id


@pytest.mark.parametrize("name", SAMPLES)
def test_blocks_may_end_anywhere(tmp_path, monkeypatch, name):
    content = SAMPLES[name] * (1 if name in ("rss", "atom", "stack exchange") else 5)
    expected = read(tmp_path, content)
    for size in range(600, 640, 3):
        monkeypatch.setattr(input_file, "BLOCK_BYTES", size)
        assert read(tmp_path, content) == expected


def damaged(content, rng):
    for _ in range(rng.randrange(1, 4)):
        start, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        patch = rng.choice([b"", rng.choice(FRAGMENTS), content[other : other + rng.randrange(80)]])
        content = content[:start] + patch + content[start + rng.choice([0, 0, 1, 5, 30]) :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_valid_posts_or_a_plain_error(tmp_path, name):
    rng = random.Random(name)
    survivors = 0
    for _ in range(150):
        try:
            posts, letters = read(tmp_path, damaged(SAMPLES[name], rng))
        except BurstwatchError as error:
            assert str(tmp_path) in str(error)
            continue
        assert [decode_record(encode_record(post)) for post in posts] == posts
        assert all(map(encode_record, letters))
        survivors += len(posts)
    assert survivors


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", "unknown format; save it as JSON lines or CSV"),
        ("<html><body>A forum</body></html>", "not an RSS or Atom feed"),
        ('[{"when": 1, "text": "x"}]', "--column created_at=NAME"),
        ('[\n{"id": 1,\n oops}]', "line 3 is not JSON"),
        ("[" * 100_000 + '{"a":' * 100_000, "nested too deeply"),
        ('<!DOCTYPE rss [<!ENTITY a "aaaa">]><rss version="2.0">&a;</rss>', "entities, which are refused"),
        ('<!DOCTYPE posts [<!ENTITY a "aaaa">]><posts>&a;</posts>', "entities, which are refused"),
        ("<posts>" + "<a>" * 100, "nested over"),
        ("<posts><row", "XML is broken"),
        ('<rss version="2.0">' + " " * 11_000_000, "over 10 MB"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, complaint):
    with pytest.raises(BurstwatchError, match=complaint):
        read(tmp_path, content)


@pytest.mark.parametrize("above", ["// Exported today, by hand", "```json", "/* Posts */"])
@pytest.mark.parametrize(
    "document", ["[\n  POST,\n  POST\n]", "[POST, POST]", '{\n  "posts": [POST]\n}', '{"posts": [POST]}']
)
def test_text_above_a_json_document_is_named_as_the_cause(tmp_path, above, document):
    post = '{"id": 1, "board": "b", "created_at": 1700000000, "text": "x"}'
    with pytest.raises(BurstwatchError, match="JSON begins only on line 2"):
        read(tmp_path, f"{above}\n{document.replace('POST', post)}\n")


def test_json_in_a_cell_leaves_a_table_a_table(tmp_path):
    row = '2024-03-15,"My settings:\n{}\n{""a"": 1}\nand more"'
    assert read(tmp_path, f"date,text\n{row}\n")[0][0].text.endswith("and more")
    with pytest.raises(BurstwatchError, match="--column created_at=NAME"):
        read(tmp_path, f"when,text\n{row}\n")


def test_replies_to_replies_find_their_thread_in_any_order(tmp_path):
    items = [
        {"id": id, "type": "comment", "by": "user1", "time": ASKED + id, "text": "x", "parent": id - 1}
        for id in (4, 2, 3)
    ]
    posts, _ = read(tmp_path, json.dumps(items))
    assert [(post.id, post.thread_id) for post in posts] == [("2", "1"), ("3", "1"), ("4", "1")]


def test_a_deleted_redditor_is_nobody(tmp_path):
    content = SAMPLES["reddit dump"].replace(b"user2", b"[deleted]").replace(ANSWER.encode(), b"[removed]")
    [_, post], _ = read(tmp_path, content)
    assert (post.board, post.author, post.text) == ("r/help", "", "")


def test_a_submission_without_a_title_stays_a_submission(tmp_path):
    [post, reply], _ = read(tmp_path, SAMPLES["reddit dump"].replace(f'"{TITLE}"'.encode(), b"null"))
    assert post.id == post.thread_id == reply.thread_id


def test_a_from_in_a_body_starts_no_message(tmp_path):
    [post, _], _ = read(
        tmp_path, SAMPLES["mbox"].replace(b"for me\n", b"\r\n\r\nFrom now on\r\n>From here\r\n")
    )
    assert post.text.split("\n")[2:4] == ["From now on", "From here"]


def test_a_board_named_after_its_site_gives_links(tmp_path):
    links = [
        read(tmp_path, SAMPLES[name], board="forum.example.org")[0][1].url
        for name in ("discourse", "stack exchange")
    ]
    assert links == ["https://forum.example.org/t/topic/7/2", "https://forum.example.org/a/2"]


def test_our_names_may_come_with_dates_as_people_write_them(tmp_path):
    posts, _ = read(tmp_path, SAMPLES["ours"].replace(b"2024-03-15T", b"15 Mar 2024 "))
    assert [post.created_at for post in posts] == [ASKED, ANSWERED]

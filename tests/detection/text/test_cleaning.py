import random

import pytest

from detection.records import Post
from detection.text import Splitter, pack
from detection.text.cleaning import MAX_PROSE_BYTES
from detection.text.markup import RULES

PIECES = [
    *(piece for rule in RULES for piece in (rule.marker, rule.closer)),
    *"<>[]()!&#;@:/\\|= \n\r\t\0a1é字😀",
    *("<p>", "<br>", "&gt;", "&amp;", "&#x1F600;", "&#55296;", "http://", "3 May wrote:\n", "word"),
]


@pytest.fixture(scope="module")
def cleaned():
    splitter = Splitter()

    def clean(*texts, field="text"):
        batch = splitter.split(pack([Post("1", "board", 0, **{field: text}) for text in texts]))
        return [
            batch.prose[post["title_start"] : post["body_end"]].tobytes().decode() for post in batch.posts
        ]

    return clean


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("<p>It is <b>down</b>.</p>\n<p>Why?<br />Help</p>", "It is down. Why? Help"),
        ('<a href="https://a.example/?b=c" rel=nofollow>the page</a> is gone', "the page is gone"),
        ("<BLOCKQUOTE>old <blockquote>older</blockquote> old</BLOCKQUOTE>mine", "mine"),
        ('<aside class="quote"><p>old</p></aside><pre><code>x = 1</code></pre>mine', "mine"),
        ("a<!-- note -->b<script>alert(1)</script>c<style>p {}</style>", "a b c"),
        ("<blockquote>never closed", "never closed"),
        ("Tom &amp; Jerry&#39;s caf&eacute; &#x4E2D; &lt;b&gt;", "Tom & Jerry's café 中 <b>"),
        ("a&nbsp;b &amp;#x200B; c&amp;nbsp;d &#0;&#xD800;e", "a b c d &#0; e"),
        ("&gt; old<p>mine", "mine"),
    ],
)
def test_html(cleaned, text, prose):
    assert cleaned(text) == [prose]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("## Help\n**Login** is ~~slow~~ `broken`!", "Help Login is slow broken!"),
        ("See [the docs](https://a.example/b_c).", "See the docs."),
        ("Look ![a shot](shot.png) here", "Look here"),
        ("before\n```python\nprint(1)\n```\nafter", "before after"),
        ("> old\n> more\n\nmine", "mine"),
        ("I didn\\'t touch my\\_file\\... yet\\\nnext", "I didn't touch my_file... yet next"),
        ('[log](http://a.example){.link} [Ann]{style="color: red"}', "log [Ann]"),
        ("[deleted]", ""),
    ],
)
def test_markdown(cleaned, text, prose):
    assert cleaned(text) == [prose]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("[QUOTE=Ann]old [quote]older[/quote] old[/QUOTE]mine", "mine"),
        ("[b]bold[/b] [url=http://a.example]link[/url] [img]http://a.example/b.png[/img]", "bold link"),
        ("[url]http://a.example[/url] works [code]rm -r[/code]", "works"),
        ("本帖最后由 某人 于 2022-8-7 07:44 编辑 \n地震了", "地震了"),
        ("地震了\n\n—— 来自 某手机", "地震了"),
        ("地震了来自: iPhone客户端", "地震了"),
        ("地震了\n(35.94 KB, 下载次数: 0)\n真的", "地震了 真的"),
        ("地震了\n\n评分\n\n参与人数 1\n查看全部评分", "地震了"),
    ],
)
def test_bbcode_and_the_notes_of_forum_software(cleaned, text, prose):
    assert cleaned(text) == [prose]


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        ("On 3 May 2024, Ann wrote:\n> old\n\nmine", "mine"),
        ("mine\nOn 3 May 2024 at 8:37, Ann Lee\n<ann@a.example> wrote:\n> old", "mine"),
        ("Build 7 fails.\nAm 03.05.2024 schrieb Ann:\r\n| old\r\nAnn> older\r\n", "Build 7 fails."),
        ("Since 10:30 I get this:\n> error 503", "Since 10:30 I get this:"),
        ("I wrote this:\n> x <- 1", "I wrote this:"),
        ("mine\n-- \nAnn Lee\nDisaster Research", "mine"),
        ("mine\nSent from my phone\nmore", "mine more"),
        ("mine\n-----Original Message-----\nFrom: Ann", "mine"),
    ],
)
def test_mail(cleaned, text, prose):
    assert cleaned(text) == [prose]


@pytest.mark.parametrize(
    "address", ["https://a.example/b?c=d", "https:&#x2F;&#x2F;a.example&#x2F;b", "@ann_1", "a.lee@a.example"]
)
def test_links_and_names_go(cleaned, address):
    assert cleaned(f"ask {address} now") == ["ask now"]


@pytest.mark.parametrize(
    "text",
    [
        "if a<b and c>d then x <- 1",
        "I <3 this, 2 > 1",
        "Wow![sic] it broke (again)",
        "AT&T and R&D; meet @ 10:30",
        "C:\\Users\\ann",
        "see [1] -- or not",
        "这个评分 来自 用户",
    ],
)
def test_prose_that_only_resembles_markup_stays(cleaned, text):
    assert cleaned(text) == [text]


@pytest.mark.parametrize(
    "title",
    [
        "Vec<String> error at <checkout>",
        "How to centre a <div>",
        "<script> is not loaded, nor is <Foo />",
        '<input type="file"> ignores <br>',
        "Why does <div></div> collapse",
        "Missing </div>",
        "[code] SELECT * FROM `users` costs 2**32",
        "[b] handlers[i](event) and ![0]",
        r"\\server\$share and C:\*",
        "@Override fails in vue@3.4 and @types/node",
        "Use {.class} or ~~x",
    ],
)
def test_a_plain_title_keeps_its_words(cleaned, title):
    assert cleaned(title, field="title") == [title]


@pytest.mark.parametrize(
    ("title", "prose"),
    [
        ("<b>Login</b> is <em>down</em>", "Login is down"),
        ('<div xmlns="http://www.w3.org/1999/xhtml"><p>Login is down</p></div>', "Login is down"),
        ("<code>Vec&lt;String&gt;</code> fails", "Vec<String> fails"),
        ("Vec&lt;String&gt; &amp;\u00a0more", "Vec<String> & more"),
        ('Down<br>again <img src="a.png" alt="sad">', "Down again"),
        ('<img src="a.png"> Down', "Down"),
        ("[b]Sale[/b] now", "Sale now"),
        ("See [the docs](https://a.example)", "See the docs"),
        ("Ask a.lee@a.example or see https://a.example/b", "Ask or see"),
        ("[deleted]", ""),
    ],
)
def test_a_title_loses_its_markup_and_addresses(cleaned, title, prose):
    assert cleaned(title, field="title") == [prose]


def test_a_title_has_no_quoted_lines(cleaned):
    assert cleaned("> 100 servers &amp; more\n-- \ndown", field="title") == ["> 100 servers & more -- down"]


@pytest.mark.parametrize("lead", ["", "a", "ab"])
def test_long_prose_is_cut_between_characters(cleaned, lead):
    [prose] = cleaned(lead + "字" * MAX_PROSE_BYTES)
    assert MAX_PROSE_BYTES - 4 <= len(prose.encode()) <= MAX_PROSE_BYTES


@pytest.mark.parametrize("field", ["text", "title"])
def test_any_jumble_of_markup_gives_tidy_prose_whatever_its_neighbours(cleaned, field):
    rng = random.Random(1)
    texts = ["".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(50_000)]
    proses = cleaned(*texts, field=field)
    for text, prose in zip(texts, proses, strict=True):
        assert len(prose.encode()) <= len(text.encode()), text
        assert prose == prose.strip(" ") and "  " not in prose and min(prose + " ") >= " ", text
    assert cleaned(*texts[::-1], field=field) == proses[::-1]


def test_megabytes_of_unfinished_markup_hide_no_later_post(cleaned):
    """A search that began anew at each repeat would take hours here."""
    rng = random.Random(2)
    units = [rule.marker for rule in RULES if rule.closer] + ["<a", "<a ", "[", "&amp;", "a@", "1 wrote:\n>"]
    units += ["".join(rng.choices(PIECES, k=3)) for _ in range(40)]
    for unit in units:
        assert cleaned(unit * (1_000_000 // len(unit)), "next post")[1] == "next post"

import random
from itertools import pairwise

import pytest

from detection.records import Post
from detection.text import Splitter, pack, term_key
from detection.text import splitter as splitter_module
from detection.text.vocabulary import Kind

WORDS = """the server is down not can't Crashes crashing 5.7 404 l'eau der und nicht die Überlauf сервер
地震 服务器 的 臺灣 魑魅 魍 ไฟไหม้ サーバー 😀 <b> &amp; , . ' _ - İ ß ａｂｃ \ud800""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def splitter():
    return Splitter()


def post(text, title=""):
    return Post("1", "board", 0, text, title)


def terms_of(batch, number=0):
    source = batch.posts[number]
    terms = batch.terms[source["first_term"] : source["end_term"]]
    return {batch.prose[term["start"] : term["end"]].tobytes().decode(): term for term in terms}


def mentions_of(batch, number=0):
    source = batch.posts[number]
    mentions = batch.mentions[source["first_mention"] : source["end_mention"]]
    return [(Kind(int(batch.phrases[phrase]["kind"])), in_title) for phrase, in_title in mentions.tolist()]


def results(splitter, posts):
    batch = splitter.split(pack(posts))
    fields = ["key", "prior", "in_title", "in_body", "in_head", "is_soft"]
    return [
        ([(word, term[fields].item()) for word, term in terms_of(batch, at).items()], mentions_of(batch, at))
        for at in range(len(posts))
    ]


def random_posts(seed, count):
    rng = random.Random(seed)

    def text(most):
        return "".join(
            word + rng.choice(("", " ", " ")) for word in rng.choices(WORDS, k=rng.randrange(most))
        )

    return [post(text(30), text(4)) for _ in range(count)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The printer is in a box, and I can't find 42 of them", "printer box find"),
        ("Version 5.7.1 broke my_file.Then x86 too.", "Version 5.7.1 broke my_file x86"),
        ("checksum " + "f" * 64, "checksum"),
        ("Der Drucker ist nicht mehr im Netz", "Drucker Netz"),
        ("They die in the war", "die war"),
        ("Почта не работает на сервере", "Почта работает сервере"),
        ("我们的服务器在上海", "服务器 上海"),
        ("更新iPhone失败", "更新 iPhone 失败"),
        ("魑魅", "魑魅"),
        ("ไฟไหม", "ไฟ ฟไ ไห หม"),
        ("outage😀again", "outage"),
        ("", ""),
    ],
)
def test_terms_are_the_telling_words_as_written(splitter, text, words):
    assert list(terms_of(splitter.split(pack([post(text)])))) == words.split()


@pytest.mark.parametrize(
    "spellings", ["crash Crashes CRASHING ｃｒａｓｈ", "Ann’s ann", "台湾 臺灣", "l'orage orage", "ÜBEL übel"]
)
def test_spellings_of_a_word_are_one_term(splitter, spellings):
    [term] = terms_of(splitter.split(pack([post(spellings)]))).values()
    assert term["in_body"] == len(spellings.split())
    assert {term_key(word) for word in spellings.split()} == {term["key"]}


def test_keys_never_change_because_they_are_stored():
    assert term_key("Foobar") == 0x85944171F73967E8  # FNV-1a's own test vector


def test_a_term_knows_where_it_stood_and_how_common_it_is(splitter):
    terms = terms_of(
        splitter.split(pack([post("printer " * 100 + "zyzzyva 问题", title="Printer earthquake")]))
    )
    assert terms["Printer"][["in_title", "in_body", "in_head"]].item() == (1, 100, True)
    assert not terms["zyzzyva"]["in_head"]
    assert terms["问题"]["prior"] > terms["Printer"]["prior"] > terms["zyzzyva"]["prior"] == 0


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("The site is down", [Kind.OUTAGE]),
        ("Here it is. Down the road", []),
        ("It returns 503", [Kind.OUTAGE]),
        ("发生了地震", [Kind.DANGER]),
        ("> an earthquake\nhello", []),
        ("hello " * 100 + "earthquake", []),
    ],
)
def test_trouble_is_looked_for_in_the_first_lines(splitter, text, kinds):
    assert mentions_of(splitter.split(pack([post(text)]))) == [(kind, False) for kind in kinds]


def test_no_phrase_runs_from_the_title_into_the_text(splitter):
    assert mentions_of(splitter.split(pack([post("down", title="Earthquake is")]))) == [(Kind.DANGER, True)]


def test_a_board_adds_its_own_words():
    own = Splitter(stop_words=("Acme", "earthquake"), trouble_words=("not purple", "Red Screen"))
    batch = own.split(pack([post("ACME earthquake: red screens"), post("it isn't purple")]))
    assert list(terms_of(batch)) == ["red", "screens"]
    assert mentions_of(batch, 0) == mentions_of(batch, 1) == [(Kind.OUTAGE, False)]


@pytest.mark.parametrize("count", [0, 1, 15, 16, 70_000])
def test_fields_of_any_length_are_laid_end_to_end(splitter, count):
    last = Post("é" * 15, "board", 1.5, "t" * 70_000, "t" * 256, "h" * 31, "a" * 32, "u" * 255)
    batch = splitter.split(pack([*[post("")] * count, last]))
    fields = [batch.raw[start:end].tobytes().decode() for start, end in pairwise(batch.bounds[-1])]
    assert fields == [last.id, last.thread_id, last.author, last.url, last.title, last.text]
    assert batch.posts["created_at"].tolist() == [0] * count + [1.5]


def test_an_empty_batch(splitter):
    assert len(splitter.split(pack([])).posts) == 0


def test_a_post_splits_alike_in_any_batch_and_after_any_history(splitter, monkeypatch):
    posts = random_posts(seed=1, count=500)
    together = results(splitter, posts)
    assert all(map(any, zip(*together, strict=True)))

    fresh = Splitter()
    assert [results(fresh, [one])[0] for one in reversed(posts)] == together[::-1]
    monkeypatch.setattr(splitter_module, "_MAX_LEXICON", 50)
    assert [result for at in range(0, 500, 50) for result in results(fresh, posts[at : at + 50])] == together


def test_a_flood_of_new_words_keeps_every_one(splitter):
    words = [f"w{number}" for number in range(200_000)]
    batch = splitter.split(pack([post(" ".join(words[at : at + 2000])) for at in range(0, len(words), 2000)]))
    keys = batch.terms["key"][: batch.posts["end_term"][-1]]
    assert len(set(keys.tolist())) == len(words)
    assert keys[-1] == term_key(words[-1])


def test_every_character_is_read(splitter):
    codes = [*range(0x10000), 0x10000, 0x10FFFF]
    batch = splitter.split(pack([post(f"{chr(code) * 2} x{chr(code)}y printer") for code in codes]))
    assert (batch.terms["key"][batch.posts["end_term"] - 1] == term_key("printer")).sum() > len(codes) - 5

import random
from itertools import pairwise

import pytest

from detection.records import Post
from detection.text import Splitter, pack, term_key
from detection.text import splitter as splitter_module

WORDS = """the server is down not can't Crashes crashing 5.7 404 l'eau der und nicht die Überlauf сервер
地震 服务器 的 臺灣 魑魅 魍 ไฟไหม้ サーバー が 問題 通信 ー ລາວ ที่ ๆ yang dan
😀 <b> &amp; , . ' _ - İ ß ａｂｃ \ud800""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def splitter():
    return Splitter()


def post(text, title=""):
    return Post("1", "board", 0, text, title)


def terms_of(batch, number=0):
    source = batch.posts[number]
    terms = batch.terms[source["first_term"] : source["end_term"]]
    return {batch.prose[term["start"] : term["end"]].tobytes().decode(): term for term in terms}


def results(splitter, posts):
    batch = splitter.split(pack(posts))
    fields = ["key", "prior", "in_title", "in_body", "in_head"]
    return [
        [(word, term[fields].item()) for word, term in terms_of(batch, at).items()]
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
        ("ລາວ", "ລາ າວ"),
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


def test_a_board_adds_its_own_stop_words():
    batch = Splitter(stop_words=("Acme", "障害")).split(pack([post("ACME: red screens, 障害が発生")]))
    assert list(terms_of(batch)) == ["red", "screens", "発生"]


def test_every_word_is_an_occurrence_in_order(splitter, monkeypatch):
    readers = []
    monkeypatch.setattr(splitter_module, "_collect_all", lambda posts, reader, terms: readers.append(reader))
    texts = ["I can't 42 " + "f" * 64, "我的魑魍", "アプリが落ちた", "ระบบไม่ล่มๆ"]
    batch = splitter.split(pack([post(text) for text in texts]))
    [reader] = readers
    found = [
        (batch.prose[start:end].tobytes().decode(), reader.lexicon.rows[word])
        for word, start, end in reader.occurrences.rows[: batch.posts["end_word"][-1]].tolist()
    ]
    assert (
        " ".join(text for text, _ in found) == f"{texts[0]} 我 的 魑 魑魍 魍 アプリ が 落ち た ระบบ ไม่ ล่ม ๆ"
    )
    assert [text for text, row in found if row["is_pair"]] == ["魑魍"]
    assert " ".join(text for text, row in found if not row["stop_in"]) == "魑魍 アプリ 落ち ระบบ ล่ม"


def test_a_post_of_new_lone_characters_fits():
    text = "".join(map(chr, range(0x3400, 0x4400)))
    assert len(terms_of(Splitter().split(pack([post(text)])))) > 3900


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
    assert any(together)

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

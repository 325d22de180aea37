"""The shipped reader and table, on sentences that are in none of their examples."""

from itertools import permutations
from random import Random

import numpy as np
import pytest

from detection.models import load_reader
from detection.records import Post
from detection.text import Splitter, pack
from detection.text.reader import BODY, CONFIRMATION, REPORT, TITLE_ALONE, WHOLE


def scores(*posts, **settings):
    posts = [post if isinstance(post, Post) else Post("", "", 0.0, post) for post in posts]
    return Splitter(reader=load_reader(None), **settings).split(pack(posts)).posts["scores"].copy()


def vectors(*words):
    batch = Splitter().split(pack([Post("", "", 0.0, " ".join(words))]))
    found = batch.words["vector"][batch.occurrences["word"]].astype(float)
    return found / np.linalg.norm(found, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("report", "question"),
    [
        ("The booking server is down since this morning", "Which booking server do you use in the morning"),
        ("Seit heute früh geht die Anmeldung nicht mehr", "Wie ändere ich das Bild bei der Anmeldung"),
        ("今朝からアプリにログインできません", "アプリの色はどこで変えられますか"),
        ("ตั้งแต่เช้าเข้าแอปไม่ได้เลย ระบบล่ม", "เปลี่ยนสีของแอปได้ที่ไหน"),
        # No example is in Bulgarian or in Catalan.
        ("От сутринта сървърът не работи, грешка при вход", "Къде мога да сменя цвета на менюто"),
        ("Des d'aquest matí el servidor no funciona, dona error", "On puc canviar el color del menú"),
    ],
)
def test_a_report_is_told_from_a_question_in_any_language(report, question):
    of_report, of_question = scores(report, question)[:, WHOLE, REPORT]
    assert of_report > 4 * of_question


def test_unknown_words_are_no_trouble():
    random = Random(0)
    posts = [
        " ".join(random.choices(["the", *map("".join, permutations(("mo", "ra", "ti", "luk"), 3))], k=20))
        for _ in range(50)
    ]
    assert scores(*posts)[:, WHOLE, REPORT].max() < 0.05


def test_a_confirmation_is_told_from_advice():
    confirms, advises = scores("I get the same error on my laptop too", "Try the same steps on your laptop")
    assert confirms[WHOLE, CONFIRMATION] > 0.5 > 5 * advises[WHOLE, CONFIRMATION]


def test_title_and_body_are_also_read_alone_and_neighbours_change_nothing():
    titled = Post("", "", 0.0, "Thanks for the tip", "Site down again today?")
    both, title, body, _ = scores(titled, titled.title, titled.text, "?")
    assert (both[TITLE_ALONE] == title[WHOLE]).all()
    assert (both[BODY] == body[WHOLE]).all()


@pytest.mark.parametrize(
    ("phrase", "having", "lacking"),
    [
        ("coolant leak", "Coolant leaks in hall two", "A leak of coolant news"),
        ("跳闸", "二号机组又跳闸了", "跳舞"),
    ],
)
def test_a_boards_own_words_make_a_report(phrase, having, lacking):
    plain, own = scores(having, lacking), scores(having, lacking, trouble_words=(phrase, ""))
    assert own[0, WHOLE, REPORT] > 0.8 > plain[0, WHOLE, REPORT]
    assert (own[1] == plain[1]).all()


def test_a_boards_stop_word_is_not_read():
    assert (scores("Outages club meets", stop_words=("outage",)) == scores("club meets")).all()


def test_words_of_one_meaning_are_near_across_languages_and_unknown_ones_only_to_themselves():
    payment, *others = vectors("payment", "Zahlung", "pembayaran", "платеж", "giraffe")
    assert [float(payment @ other) > 0.3 for other in others] == [True, True, True, False]
    one, again, other = vectors("0x80070005", "0X80070005", "0xc000007b")
    assert one @ again > 0.99 > one @ other + 0.2

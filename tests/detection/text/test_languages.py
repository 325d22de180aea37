import pytest

from detection.records import Post
from detection.text import Splitter, pack, term_key
from detection.text.frequencies import listed_languages
from detection.text.unspaced import dictionary
from detection.text.vocabulary import FUNCTION_WORDS_FILE, MAX_LANGUAGES, shipped_stop_words, written_lists
from training.function_words import function_words


@pytest.fixture(scope="module")
def splitter():
    return Splitter()


def terms_of(splitter, text):
    batch = splitter.split(pack([Post("1", "board", 0, text)]))
    terms = batch.terms[: batch.posts[0]["end_term"]]
    return {batch.prose[term["start"] : term["end"]].tobytes().decode(): term for term in terms}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ログインエラーでサーバーに繋がらない", "ログイン エラー サーバー 繋がら"),
        ("ポヨンタルが落ちました", "ポヨンタル 落ち"),
        ("今日は通信障害が発生しています", "通信 障害 発生"),
        ("つながらないのはバグですか", "つながら バグ"),
        ("私の家は今も停電ですーー", "停電"),
        ("我们の服务器在上海已经无法访问了", "服务器 上海 无法 访问"),
        ("แอปธนาคารล่มตั้งแต่เช้า โอนเงินไม่ได้เลยครับ", "แอป ธนาคาร ล่ม เช้า โอน เงิน"),
        ("เซิร์ฟเวอร์ขัดข้องบ่อยมากๆ", "เซิร์ฟเวอร์ ขัดข้อง บ่อย"),
        ("เกิดแผ่นดินไหวที่เชียงใหม่", "แผ่นดินไหว เชียงใหม่"),
        ("ที่ฆึฏฆึฏล่ม", "ฆึฏฆึฏ ล่ม"),
    ],
)
def test_unspaced_scripts_are_cut_into_words(splitter, text, words):
    assert list(terms_of(splitter, text)) == words.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Bu sabah uygulama yine hata veriyor", "sabah uygulama hata veriyor"),
        ("Para ve su icin cok bekledik", "Para su bekledik"),
        ("Saya tidak bisa masuk ke aplikasi", "masuk aplikasi"),
        ("lambat dan berisik", "lambat berisik"),
        ("오늘 진짜 서버가 너무 느려요", "서버가 느려요"),
        ("Czy tylko mi nie działa poczta", "działa poczta"),
        ("لا يعمل التطبيق في هذا الهاتف", "يعمل التطبيق الهاتف"),
        ("मेरे फोन में ऐप नहीं चल रहा है", "फोन ऐप चल"),
        ("Tôi không chuyển được tiền nữa", "chuyển tiền"),
        ("Det är fel på appen och kortet", "fel appen kortet"),
        ("Η εφαρμογή της τράπεζας δεν ανοίγει", "εφαρμογή τράπεζας ανοίγει"),
        ("Die Seite war weg", "Seite weg"),
        ("No me deja entrar en la app", "deja entrar app"),
    ],
)
def test_function_words_are_no_terms_even_in_a_short_post(splitter, text, words):
    assert list(terms_of(splitter, text)) == words.split()


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Men die in war", "war"),
        ("Fire at data center", "Fire"),
        ("Dog bites men", "men"),
        ("Kubelet and etcd die", "die"),
        ("Dan broke the Ada compiler", "Ada"),
        ("这个 AI 比 ChatGPT 慢很多", "AI"),
    ],
)
def test_words_that_are_grammar_elsewhere_stay_terms(splitter, text, word):
    assert word in terms_of(splitter, text)


def test_whole_numbers_are_terms_if_they_could_be_codes(splitter):
    codes = "503 404 500 400 1020 10054 0x80070005 E1001"
    others = "7 42 100 250 999 1,000 1998 2024 2567 30000 1234567"
    assert list(terms_of(splitter, f"{others} {codes}")) == codes.split()


def test_a_word_of_both_chinese_and_japanese_has_one_key_and_the_prior_of_its_post():
    texts = ["有問題", "問題です"]
    forwards, backwards = (
        {text: terms_of(splitter, text)["問題"][["key", "prior"]].item() for text in order}
        for splitter, order in ((Splitter(), texts), (Splitter(), texts[::-1]))
    )
    assert forwards == backwards
    assert {key for key, _ in forwards.values()} == {term_key("问题")}
    assert len({prior for _, prior in forwards.values()}) == 2


def test_a_dictionary_is_loaded_only_for_its_script():
    dictionary.cache_clear()
    splitter = Splitter()
    terms_of(splitter, "“Printer” 서버 ລາວ")
    assert dictionary.cache_info().currsize == 1  # the empty one
    terms_of(splitter, "ระบบล่ม")
    assert dictionary.cache_info().currsize == 2


def test_the_function_words_are_those_that_the_script_writes():
    lines = FUNCTION_WORDS_FILE.read_text(encoding="utf-8").splitlines()[1:]
    shipped = dict(line.split("\t") for line in lines)
    assert sorted([*shipped, *written_lists()]) == listed_languages()
    assert all(words.split() == function_words(language) for language, words in shipped.items())
    assert max(shipped_stop_words().values()) < 1 << MAX_LANGUAGES

import pytest

from burstwatch.settings import load_settings
from detection.errors import BurstwatchError
from detection.mentions.phrases import finder_for
from detection.records import Post


def uses(follow, text, title=""):
    return list(finder_for(follow).mentions([Post("1", "help", 0.0, text, title)]))


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("vulnerability", "Two VULNERABILITIES were found"),
        ("refund", "I was never refunded."),
        ("try", "She tries again"),
        ("data breach", "Were there <b>data</b>\nbreaches?"),
        ("data breach", "A data-breach report"),
        ("down", "it is down"),
        ("not for me", "This is not for me"),
        ("AI", "Is this AI?"),
        ("X", "I saw it on X today"),
        ("5.12", "Broken since 5.12."),
        ("2024", "since 2024"),
        ("CVE", "see CVE-2026-1"),
        ("C++", "My C++ module"),
        ("C#", "Written in c#, sadly"),
        (".NET", "on .NET 8"),
        ("Acme", "Acme's prices"),
        ("Sicherheitslücke", "Wir haben in der neuen Version zwei Sicherheitslücken gefunden"),
        ("Rechnung", "Rechnungen fehlen"),
        ("Überfall", "Es gab bei uns und auch im Dorf mehrere Überfälle"),
        ("remboursement", "Je n'ai pas reçu les remboursements de la banque"),
        ("arnaque", "C'est de l'arnaque"),
        ("estafa", "Nos han estafado con el pago de la cuenta"),
        ("уязвимость", "Нашли две уязвимости"),
        ("환불", "환불을 원합니다"),
        ("漏洞", "发现了一个安全漏洞，请修复"),
        ("數據洩露", "这次数据泄露很严重"),
        ("返金", "すぐに返金してください"),
        ("落ちる", "アプリが落ちた"),
        ("คืนเงิน", "ขอคืนเงินด้วยครับ"),
        ("iPhone 发热", "我的iphone发热严重"),
    ],
)
def test_a_followed_word_is_found_in_any_form_and_language(phrase, text):
    assert [found.term for found in uses((phrase,), text)] == [phrase]
    assert len(uses((phrase,), "", title=text)) == 1


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("ban", "The banner is in the urban bank"),
        ("ban", "Banner"),
        ("AI", "He said the aim is aid"),
        ("down", "The download is slow"),
        ("5.12", "5.120 and 15.12"),
        ("C++", "Plain C is fine"),
        (".NET", "the net is slow"),
        ("data breach", "Keep the data. Breaches are rare"),
        ("data breach", "a breach of data"),
        ("refund", "<blockquote>I want a refund</blockquote>Me not"),
        ("refund", "[quote=ann]refund[/quote] no"),
        ("refund", "> refund\nno"),
        ("refund", "see https://shop.example/refund"),
        ("漏洞", "<blockquote>有漏洞</blockquote>没有"),
        ("和服", "产品和服务都很好"),
        ("ラグ", "プラグインを入れた"),
        ("猫", "我喜欢熊猫"),
    ],
)
def test_parts_of_words_and_quotations_are_no_use(phrase, text):
    assert uses((phrase,), text) == []


def test_a_phrase_does_not_run_from_the_title_into_the_text():
    assert uses(("data breach",), "breach of contract", title="My data") == []


def test_the_excerpt_shows_the_word_even_deep_in_a_long_post():
    (found,) = uses(
        ("lawsuit",), "Some <i>words</i> här. " * 300 + "Then a lawsuit. " + "More. " * 100, "Title"
    )
    assert "Then a lawsuit. More." in found.excerpt and len(found.excerpt) <= 200
    assert found.excerpt[0] == found.excerpt[-1] == "…" and found.title == "Title"


@pytest.mark.parametrize("phrase", ["", "!!", "🔥", "https://forum.example"])
def test_what_could_never_be_found_is_refused(phrase):
    with pytest.raises(BurstwatchError, match="`follow` takes words"):
        load_settings(flags={"follow": [phrase]}, environ={})

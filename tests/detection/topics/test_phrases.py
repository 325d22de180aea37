import pytest

from detection.kernel.ledger import PostText
from detection.topics.phrases import Term, phrases


@pytest.mark.parametrize(
    ("words", "titles", "expected"),
    [
        (
            "harbour bridge shut",
            ["Harbour Bridge is now shut", "Why shut the harbour bridge"],
            ["Harbour Bridge", "shut"],
        ),
        ("place shelter", ["Shelter in place now", "Told to shelter in place"], ["Shelter in place"]),
        ("northern light", ["northern lights tonight", "The northern lights!"], ["northern lights"]),
        ("factor two", ["Two-factor codes"], ["Two-factor"]),
        ("river flood", ["The river floods"], ["river", "flood"]),
        ("login log", ["Login fails", "login is down"], ["login", "log"]),
        ("art show", ["Smart show", "smart show"], ["art", "show"]),
        ("化工 工厂 爆炸", ["化工厂刚才爆炸"], ["化工厂", "爆炸"]),
        ("aa bb cc dd", ["aa bb cc dd"] * 2, ["aa bb cc", "dd"]),
    ],
)
def test_terms_written_side_by_side_become_a_phrase(words, titles, expected):
    terms = [Term((key,), word, 1.0) for key, word in enumerate(words.split())]
    posts = [PostText("", "", "", "", title, "") for title in titles]
    assert [term.text for term in phrases(terms, posts)] == expected

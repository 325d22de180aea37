from pathlib import Path

import pytest

from detection.records import Post
from detection.text import Splitter, pack
from detection.text.distress import weights
from training import fit
from training.drills import read_drills

SPLITTER = Splitter()


def distress(text, title=""):
    return complex(SPLITTER.split(pack([Post("1", "b", 0.0, text, title)])).posts["distress"][0])


def test_compiled_code_scores_the_features_that_were_fitted():
    agreed = []
    for drill in read_drills(Path("training/drills/held-out.txt")):
        for post in drill.posts if drill.language != "de" else []:
            features = fit.features(post)
            plain = sum(weights().get(token, 0) * value for token, value in features.items())
            agreed.append(
                max(abs(plain.real), abs(plain.imag)) > 4
                or abs(plain - distress(post.text, post.title)) < 0.2
            )
    assert sum(agreed) > 0.97 * len(agreed)


@pytest.mark.parametrize(
    ("troubled", "calm"),
    [
        ("Mine too, since noon", "I remember the great outage years ago"),
        ("我这也进不去了，刚才还好好的", "小时候那场地震我还记得"),
        ("Bei mir auch, seit heute ist der Server nicht erreichbar", "Das ist ja super, ich freue mich sehr"),
    ],
)
def test_a_witness_outscores_a_storyteller(troubled, calm):
    assert distress(troubled).imag > 1 > 0 > distress(calm).imag


@pytest.mark.parametrize(
    "text", ["I never said that, and you don't get it", "No, they didn't. That is not how it works"]
)
def test_an_argument_is_no_witness_for_all_its_denials(text):
    assert distress(text).imag < 0.5 < distress("Mine too, since noon").imag


def test_a_boards_own_trouble_word_speaks_for_trouble_in_both_readings():
    own = (
        Splitter(trouble_words=("scram",)).split(pack([Post("1", "b", 0.0, "a scram")])).posts["distress"][0]
    )
    gain = complex(own) - distress("a scram")
    assert min(gain.real, gain.imag) > 0.3


def test_a_report_outscores_a_debate_in_the_same_words():
    report, debate = (
        "Flood forces evacuation of the old town",
        "Opinion: why flood insurance should be cheaper",
    )
    assert distress("", report).real > distress("", debate).real + 2

"""Files of labels, and the reader that is fitted to them."""

import numpy as np
import pytest
from scipy.special import expit

from burstwatch.fitting.reader import fit_reader, invented_examples, real_examples
from detection.errors import BurstwatchError
from detection.records import Post
from detection.text import Splitter, pack
from detection.text.reader import LETTERS, PRAISE, REPORT, SCORES, SLOTS, WEIGHT_STEP, WHOLE, Reader
from tests.boards import BOARD, NOW
from tests.burstwatch.fitting.made import write_board, write_labels, write_set

TEXTS = [
    ("Is mail down?", "It fails for <b>all</b> of us. Anyone else?"),
    ("", "Der Server antwortet seit heute nicht mehr"),
    ("只有我打不开网站吗", ""),
    ("", "down down down down"),
    ("Long", " ".join(f"again and again {n}" for n in range(60))),
    ("", ""),
]
POSTS = [Post(f"p{n}", BOARD, NOW + n, text, title) for n, (title, text) in enumerate(TEXTS)]


def served(reader, posts):
    return Splitter(reader=reader).split(pack(posts)).posts["scores"][:, WHOLE]


@pytest.fixture
def examples(tmp_path):
    def read(content):
        (tmp_path / "set.tsv").write_bytes(content)
        return real_examples(write_set(tmp_path, "set", POSTS, []), tmp_path)

    return read


def test_the_features_that_are_fitted_give_the_scores_that_are_served(examples):
    random = np.random.default_rng(1)
    reader = Reader(random.integers(-20, 21, (SLOTS, SCORES), np.int8), random.random(SCORES, np.float32))
    features = examples("".join(f"x\t{post.id}\n" for post in POSTS).encode()).features
    fitted = expit(features @ reader.weights * WEIGHT_STEP + reader.biases)
    assert served(reader, POSTS) == pytest.approx(fitted, abs=1e-5)


def test_a_fitted_reader_tells_unseen_posts_apart(tmp_path):
    write_labels(tmp_path, "board")
    reader = fit_reader([real_examples(write_board(tmp_path, "board", 1), tmp_path)])
    texts = "The forum is down, I only get an error", "Great job, the new theme looks beautiful"
    trouble, thanks = served(reader, [Post("", "", 0.0, text) for text in texts])
    assert trouble[REPORT] > thanks[REPORT]
    assert trouble[PRAISE] < thanks[PRAISE]


@pytest.mark.parametrize(
    "content", [b"OP\tp0\n", b"\xef\xbb\xbfOP\tp0\r\n\r\n", b" OP \t p0 ", b"OP\tp0\nPO\tp0"]
)
def test_labels_are_read_as_editors_save_them(examples, content):
    assert examples(content).labels.tolist() == [[letter in "OP" for letter in LETTERS.values()]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no labels"),
        (b"O\tabsent", "has no post 'absent'"),
        (b"O\tp0\nZ\tp1", "line 2: expected letters"),
        (b"O,p0", "a tab and a post, not 'O,p0'"),
        (b"O\tp0\nx\tp0", "'p0' is labelled both O and x"),
        ("O\tp0".encode("utf-16"), "as UTF-8"),
    ],
)
def test_bad_labels_name_their_file_and_the_cause(examples, content, cause):
    with pytest.raises(BurstwatchError, match=r"set\.tsv") as caught:
        examples(content)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"O\tp0\nx\tp3\nx\tp4", "`problem` needs posts with and without the letter P"), (b"O\tp1", "too few")],
)
def test_too_few_labels_are_refused(examples, content, cause):
    with pytest.raises(BurstwatchError, match=cause):
        fit_reader([examples(content)])


def test_a_folder_without_examples_is_refused(tmp_path):
    with pytest.raises(BurstwatchError, match="has no examples"):
        invented_examples(tmp_path)

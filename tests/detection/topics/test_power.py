"""The three properties of outbreak power in Definition 5 of Ma et al."""

from detection.detector import Detector
from detection.records import DAY, Post, Tick
from detection.settings import BoardSettings, PaperSettings

START = 20_000 * DAY


def power_of(replies):
    """Of a day with one thread. The thresholds make a topic of its title, whatever the replies."""
    posts = [Post("0", "b", START, "", "volcano " * 50, "t", "ann")]
    posts += [Post(str(n), "b", START + n, text, "", "t", f"user{n}") for n, text in enumerate(replies, 1)]
    settings = BoardSettings(method="paper", paper=PaperSettings(term_dev=-1))
    [topic] = Detector(lambda _: settings).process([*posts, Tick("b", START + DAY)]).topics
    return topic.series.values[0]


def words(first, count):
    return " ".join(f"zq{number}x" for number in range(first, first + count))


def test_more_posts_raise_it():
    assert power_of([words(0, 10)] * 5) < power_of([words(0, 10)] * 6)


def test_more_distinct_terms_raise_it():
    assert power_of([words(0, 10)] * 5) < power_of([words(0, 11)] * 5)


def test_posts_that_all_say_the_same_add_little():
    assert power_of([words(0, 10)] * 40) < power_of([words(10 * n, 10) for n in range(40)]) / 5


def test_no_post_decides_a_day_of_ten_however_long():
    short = [words(3 * n, 3) for n in range(9)]
    assert power_of([*short, words(100, 5000)]) < 1.2 * power_of(short)

import numpy as np
import pytest

from detection.records import DAY, HOUR, Post, Tick
from tests.boards import NOW, by_time, detector

WORDS = np.array([f"zq{number}x" for number in range(400)])


def noise(seed, days=30, posts_a_day=400):
    """Posts at random times, with words drawn independently at Zipf's frequencies."""
    random = np.random.default_rng(seed)
    times = np.sort(random.uniform(NOW - days * DAY, NOW, days * posts_a_day))
    shares = 1 / np.arange(5, len(WORDS) + 5)
    texts = random.choice(WORDS, (len(times), 5), p=shares / shares.sum())
    return [Post(f"{n}", "b", at, " ".join(texts[n]), author=f"u{n}") for n, at in enumerate(times.tolist())]


def excess(posts):
    return [term for term in detector().process(posts).terms if term.kind == "excess"]


@pytest.mark.parametrize("seed", range(3))
def test_poisson_noise_has_almost_no_excess_burst(seed):
    assert len({term.term for term in excess(noise(seed))}) <= 1


def test_a_term_that_never_touches_zero_bursts_grows_and_closes():
    start = NOW - 5 * DAY
    burst = [Post(f"b{n}", "b", start + 30 * n, "zq20x", author=f"new{n}") for n in range(200)]
    life = [term for term in excess(by_time(noise(0) + burst)) if term.term == "zq20x"]
    assert [term.change for term in (life[0], life[1], life[-1])] == ["opened", "updated", "closed"]
    assert [term.change for term in life].count("opened") == 1
    assert life[0].at.timestamp() - start < HOUR / 4
    assert abs(life[0].started_at.timestamp() - start) < HOUR
    assert life[-1].sum >= 200


def test_one_author_cannot_make_a_term_burst():
    shouting = [Post(f"b{n}", "b", NOW + n, "zq399x", author="loud") for n in range(200)]
    assert not excess([*noise(0), *shouting, Tick("b", NOW + DAY)])


def test_ten_times_the_traffic_with_the_same_words_is_no_burst():
    rush = [
        Post(f"r{post.id}", "b", post.created_at + DAY, post.text, author=f"r{post.id}")
        for post in noise(1, days=1, posts_a_day=4000)
    ]
    assert len({term.term for term in excess(noise(0) + rush)}) <= 4

from collections import Counter

import pytest

from burstwatch.demo.chatter import BOARDS, chatter
from detection.records import DAY
from streams.codec import decode_record, encode_record

START = 1_700_000_000


@pytest.fixture(scope="module")
def posts():
    return list(chatter(START, START + 10 * DAY))


def test_posts_are_valid_unique_and_in_order(posts):
    times = [post.created_at for post in posts]
    assert times == sorted(times)
    assert times[0] >= START and times[-1] < START + 10 * DAY
    assert len({(post.board, post.id) for post in posts}) == len(posts)
    assert [decode_record(encode_record(post)) for post in posts] == posts


def test_traffic_is_as_asked(posts):
    by_board = Counter(post.board for post in posts)
    assert by_board == pytest.approx({board.name: 1000 * board.size for board in BOARDS}, rel=0.3)


def test_words_follow_english(posts):
    words = Counter(word for post in posts for word in post.text.lower().split())
    assert words["the"] / words.total() == pytest.approx(0.05, abs=0.01)
    assert len(words) > 10_000


def test_overlapping_spans_hold_the_same_posts(posts):
    start, end = START + 3.3 * DAY, START + 4.1 * DAY
    assert list(chatter(start, end)) == [post for post in posts if start <= post.created_at < end]


def test_the_seed_changes_the_posts(posts):
    assert next(chatter(START, seed=1)).text != posts[0].text


def test_a_nearly_dead_forum_has_empty_days():
    assert 0 < len(list(chatter(START, START + 100 * DAY, posts_a_day=2))) < 400

"""Truth files, the stories that posts belong to, and the folds that sets are dealt to."""

import pytest

from burstwatch.fitting.folds import deal
from burstwatch.fitting.sets import NO_STORY, UNJUDGED, Membership, find_sets
from detection.errors import BurstwatchError
from detection.records import DAY, HOUR, Post
from tests.boards import BOARD, MINUTE, NOW
from tests.burstwatch.fitting.made import moment, story, write_set, write_truth

# Three threads of twelve posts, a minute apart.
POSTS = [Post(f"{t}{n}", BOARD, NOW + n * MINUTE, "hello", thread_id=t) for n in range(12) for t in "abc"]


@pytest.fixture
def membership(tmp_path):
    def make(stories, posts=POSTS, **fields):
        labelled = write_set(tmp_path, "set", posts, stories, **fields)
        return Membership(labelled, labelled.read_posts())

    return make


@pytest.mark.parametrize(
    ("ids", "wanted"),
    [
        ("a0 a1", 0),
        ("b3 b7 a0", 1),
        ("a0 a1 c0 c1", 0),
        ("a0", NO_STORY),
        ("a0 a5", NO_STORY),
        ("a0 a1 c0 c1 c2", NO_STORY),
    ],
)
def test_a_story_needs_two_of_the_posts_and_half(membership, ids, wanted):
    made = membership([story(["a0", "a1"]), story(threads=["b"])])
    assert made.story_of(BOARD, ids.split()) == wanted
    assert made.story_of("elsewhere", ids.split()) == NO_STORY


def test_the_turns_of_a_saga_count_together_and_a_tie_goes_to_the_later(membership):
    made = membership([story(["a0", "a1"], saga="s"), story(["b5"], saga="s")])
    assert [made.story_of(BOARD, ids) for ids in (["a0", "b5"], ["a0", "a1", "b5"])] == [1, 0]


def test_standing_threads_and_the_rest_of_a_partial_set_are_not_judged(membership):
    standing = membership([story(threads=["a"])], standing=["c"])
    assert standing.story_of(BOARD, ["c0", "c1", "b0"]) == UNJUDGED
    assert standing.story_of(BOARD, ["c0", "b0"]) == NO_STORY
    partial = membership([story(threads=["a"])], partial=True)
    assert [partial.story_of(BOARD, ids) for ids in (["a0", "a1"], ["b0", "b1"])] == [0, UNJUDGED]


def test_a_pattern_adds_the_comments_of_those_days_in_their_own_words(membership):
    comments = {
        "near": (HOUR, "Webmail is gone"),
        "quoting": (HOUR, "<blockquote>webmail</blockquote> so?"),
        "late": (3 * DAY, "Webmail is gone"),
    }
    more = [Post(id, BOARD, NOW + after, text, thread_id="c") for id, (after, text) in comments.items()]
    made = membership([story(threads=["a"], pattern="webmail")], POSTS + more)
    assert [id for id in comments if made.story_of(BOARD, ["a0", id]) == 0] == ["near"]


def test_early_is_an_hour_after_the_third_post_or_at_the_tenth(membership):
    slow = [Post(str(n), BOARD, NOW + n * DAY, "hello") for n in range(1, 13)]
    made = membership([story(threads=["a"]), story(range(1, 13))], POSTS + slow)
    assert [made.deadline(0), made.deadline(1)] == [NOW + 2 * MINUTE + HOUR, NOW + 10 * DAY]


@pytest.mark.parametrize(
    ("stories", "fields", "cause"),
    [
        ([story(["a0"], "outage")], {}, "'outage' - at `$.stories[0].type`"),
        ([story(threads=["a"], pattern="(down")], {}, "the pattern '(down' is not valid"),
        ([story(["absent"])], {}, "no story names a board and a post"),
        ([story(["a0"], board="elsewhere")], {}, "no story names a board and a post"),
        ([], {"until": "2030-01-01T00:00:00"}, "timezone component - at `$.until`"),
        ([], {"until": moment(NOW - DAY)}, "`from` must be before `until`"),
        ([], {"from": moment(NOW + DAY)}, "has no post between `from` and `until`"),
        ([], {"file": "absent.jsonl"}, "its posts are not in"),
    ],
)
def test_a_bad_truth_names_its_file_and_the_cause(membership, stories, fields, cause):
    with pytest.raises(BurstwatchError, match=r"set\.truth\.json") as caught:
        membership(stories, **fields)
    assert cause in str(caught.value)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe{}"])
def test_a_damaged_truth_is_named(tmp_path, content):
    (tmp_path / "set.truth.json").write_bytes(content)
    with pytest.raises(BurstwatchError, match=r"set\.truth\.json: "):
        find_sets([tmp_path])


def test_a_folder_named_twice_counts_once(tmp_path):
    write_set(tmp_path, "set", POSTS, [])
    assert len(find_sets([tmp_path, tmp_path / ".." / tmp_path.name])) == 1


@pytest.mark.parametrize(
    ("together", "groups"),
    [
        ([], ["a more", "b1", "b2", "c", "d"]),
        (["b*"], ["a more", "b1 b2", "c", "d"]),
        (["more, c", "d,c"], ["a c d more", "b1", "b2"]),
    ],
)
def test_sets_of_the_same_posts_and_sets_named_together_share_a_fold(tmp_path, together, groups):
    for name in "a", "b1", "b2", "c", "d":
        write_set(tmp_path, name, POSTS, [])
    write_truth(tmp_path / "apart", "more", [], file="a.jsonl.gz")
    sets = find_sets([tmp_path, tmp_path / "apart"])
    dealt = list(zip(sets, deal(sets, together, 5), strict=True))
    found = {" ".join(its.name for its, fold in dealt if fold == wanted) for _, wanted in dealt}
    assert sorted(found) == groups
    assert set(deal(sets, together, 2)) == {0, 1}

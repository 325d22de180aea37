import json

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.records import DAY, Post
from state.redis import RedisStore
from state.sqlite import SqliteStore
from streams.codec import encode_record

# 2024-10-04
START = 20_000 * DAY
# Uses of each word on days 0 to 6. Day 6 is still open.
USES = {
    "volcano": [2, 0, 0, 0, 100, 27, 1],
    "weather": [50, 50, 50, 50, 50, 50, 1],
    "football": [120, 0, 120, 0, 0, 0, 0],
    "kitten": [1, 0, 0, 9, 0, 0, 0],
}


@pytest.fixture
def posts():
    posts = [
        Post(f"{word}{day}", "b", START + day * DAY, f"{word} " * uses)
        for word, days in USES.items()
        for day, uses in enumerate(days)
    ]
    for name in "ann", "bob\x1b[2J":
        for day, replies in (1, 1), (5, 25):
            posts += [
                Post(f"{name}{day}-{n}", "b", START + day * DAY + n, "", "", "t", name)
                for n in range(replies)
            ]
    posts += [Post(f"o{n}", "b", START + 6 * DAY + 60 * n, "outages", author=f"u{n}") for n in range(30)]
    return sorted(posts, key=lambda post: post.created_at)


@pytest.fixture
def file(tmp_path, posts):
    path = tmp_path / "posts.jsonl"
    path.write_bytes(b"\n".join(map(encode_record, posts)))
    return path


def run(*arguments):
    return CliRunner().invoke(main, ["explain", *map(str, arguments)], catch_exceptions=False)


def explained(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_a_bursty_term_in_any_inflection(file):
    found = explained("b", "Volcanoes", file)
    assert [day["count"] for day in found["days"]] == USES["volcano"]
    assert [
        (each["first_day"], each["sum"], each["dev"], each["is_bursty"]) for each in found["segments"]
    ] == [
        ("2024-10-04", 2, -0.707, False),
        ("2024-10-08", 127, 0.707, True),
    ]


@pytest.mark.parametrize(
    ("term", "is_bursty", "reason"),
    [
        ("volcano", True, "Sum 127, above 110, and Dev 0.71, above 0.3"),
        ("weather", False, "a lone segment"),
        ("football", False, "Dev 0.00 is not above 0.3"),
        ("kitten", False, "Sum 9, which is not above 110"),
        ("unheard", False, "nothing was counted"),
        ("outage", True, "An excess burst: 29.7 uses"),
    ],
)
def test_each_outcome_has_its_reason(file, term, is_bursty, reason):
    found = explained("b", term, file)
    assert found["is_bursty"] == is_bursty
    assert reason in " ".join(found["reasons"])


def test_the_chart_marks_the_burst_and_names_its_time(file):
    lines = [" ".join(line.split()) for line in run("b", "volcano", file).stdout.splitlines()]
    assert f"2024-10-08 100 {'█' * 30}" in lines
    assert f"2024-10-09 27 {'█' * 8} 127 0.71 1.48 bursty" in lines
    assert lines[-1].startswith("2024-10-10T00:00:00 daily Sum 127")


def test_at_looks_no_further(file):
    found = explained("b", "volcano", file, "--at", "2024-10-09T12:00+02:00")
    assert (found["at"], found["is_bursty"]) == ("2024-10-09T10:00:00Z", False)


def test_a_core_user_with_their_community_as_plain_text(file):
    shown = run("b", "--user", "ann", file).stdout
    assert "A core user: the segment from 2024-10-09 has Sum 25, above 20" in shown
    assert "In a community with bob [2J." in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["c", "volcano"], "no post is on the board 'c'; there are: 'b'"),
        (["b", "the"], "'the' is not counted"),
        (["b", ""], "'' is not counted"),
        (["b", "volcano ash"], "ask for one of: volcano, ash"),
        (["b", "volcano", "--at", "2020-01-01"], "later than --at"),
        (["b", "volcano", "--at", "noon"], "Invalid value for '--at'"),
    ],
)
def test_a_question_without_an_answer_names_the_cause(file, arguments, cause):
    result = run(*arguments, file)
    assert result.exit_code
    assert cause in result.stderr


def check_store(store, flags, posts, file):
    play([posts[:40], posts[40:]], Settings(), {}, store)
    for question in ["volcano"], ["outage"], ["ann", "--user"]:
        assert explained("b", *question, *flags) == explained("b", *question, file)
    assert "holds no board 'c'" in run("c", "volcano", *flags).stderr


def test_the_state_file_answers_as_the_posts_do(tmp_path, posts, file):
    check_store(SqliteStore(tmp_path / "state"), ["--state", tmp_path / "state"], posts, file)


def test_redis_answers_as_the_posts_do(redis_url, prefix, posts, file):
    check_store(RedisStore(redis_url, prefix), ["--redis", redis_url, "--prefix", prefix], posts, file)

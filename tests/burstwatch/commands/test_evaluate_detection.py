import json

import pytest
from click.testing import CliRunner

from burstwatch.cli import main

DAY = 86400
# 2024-10-04
START = 20_000 * DAY
# The paper method finds each at the close of its day. The last one is too small.
PLANTED = {
    "volcano ash": (3, 120),
    "football referee": (4, 120),
    "guitar strings": (5, 120),
    "kitten": (5, 50),
}


@pytest.fixture
def evaluate(tmp_path):
    posts = []
    for text, (day, size) in PLANTED.items():
        times = [START, *(START + (day + 0.5) * DAY + n for n in range(size))]
        posts += [
            {
                "id": f"{text}{at}",
                "board": "b",
                "created_at": at,
                "text": text,
                "thread_id": text if at > START else "old",
            }
            for at in times
        ]
    posts.append({"id": "last", "board": "b", "created_at": START + 7 * DAY, "text": "bye"})

    def run(stories, *flags):
        for name, lines in ("posts", posts), ("stories", stories):
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        files = [str(tmp_path / "posts.jsonl"), "--stories", str(tmp_path / "stories.jsonl")]
        arguments = ["evaluate", "detection", *files, "--method", "paper", "--json", *flags]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return {
            table["experiment"]: table["rows"] for table in map(json.loads, result.stdout.splitlines())
        }, result

    return run


def story(*threads, **fields):
    return {"board": "b", "threads": threads, **fields}


def figures(row):
    return pytest.approx([row[name] for name in ("reports", "precision", "recall", "minutes_late")])


def test_noise_costs_precision_and_a_miss_costs_recall(evaluate):
    tables, _ = evaluate([story("volcano ash"), story("football referee", optional=True), story("kitten")])
    [row] = tables.pop("topics")
    assert figures(row) == [3, 2 / 3, 1 / 2, 12 * 60]
    assert (row["f1"], tables) == (pytest.approx(4 / 7), {})


def test_a_second_topic_for_a_story_is_wrong(evaluate):
    tables, _ = evaluate([story("volcano ash", "football referee", "guitar strings")])
    assert figures(tables["topics"][0]) == [3, 1 / 3, 1, 12 * 60]


def test_only_the_labelled_period_is_scored(evaluate):
    stories = [story("football referee"), story("kitten")]
    tables, _ = evaluate(stories, "--since", "2024-10-08T06:00", "--until", "2024-10-09T06:00")
    assert figures(tables["topics"][0]) == [1, 1, 1, 12 * 60]


def test_a_sweep_trades_recall(evaluate):
    tables, _ = evaluate([*map(story, PLANTED)], "--sweep", "paper.term_sum=40, 110,500")
    assert [(row["paper.term_sum"], row["recall"]) for row in tables["topics"]] == [
        ("40", 1),
        ("110", 0.75),
        ("500", 0),
    ]


def test_typed_stories_add_alerts_and_types(evaluate):
    tables, _ = evaluate(
        [story("football referee", type="emergency"), story("guitar strings", type="general")]
    )
    assert tables["alerts"][0]["recall"] == 0
    assert tables["types"] == [
        {"settings": "as given", "topics": 2, "right": 0.5, "by_guessing_the_commonest": 0.5}
    ]


@pytest.mark.parametrize(
    ("stories", "flags", "cause"),
    [
        ([], [], "no stories in"),
        ([story()], [], "line 1: Expected `array` of length >= 1"),
        ([story("kitten"), story("kitten")], [], "line 2: thread 'kitten' is already in another story"),
        ([story("absent")], [], "no post is in a labelled thread, such as 'absent' on board 'b'"),
        ([story("kitten"), story("absent")], [], "none of their threads is in the posts: 1"),
        ([story("kitten")], ["--sweep", "sensitivity"], "takes a setting and up to 20 values"),
        ([story("kitten")], ["--sweep", "sensitivty=1"], "did you mean `sensitivity`"),
        ([story("kitten")], ["--sweep", "paper.max_cost=0"], "> 1.0 - at `paper.max_cost`"),
    ],
)
def test_bad_labels_and_sweeps_name_the_cause(evaluate, stories, flags, cause):
    assert cause in evaluate(stories, *flags)[1].stderr

import csv
import sqlite3
import subprocess
import sys
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import asdict, astuple

import burstwatch
from burstwatch import BurstwatchError, Post
from burstwatch.cli import main
from burstwatch.demo.stories import forum
from detection.calendar import date_of
from detection.records import DAY, HOUR
from streams.codec import encode_record
from tests.detection.methods.test_paper import random_days
from tests.detection.paper.test_lists import FIRST_DAY, KINDS, plain_list

PRESENT = 20_000 * DAY
SMALL = {"term_sum": 12, "user_sum": 6}


@pytest.fixture(scope="module")
def posts():
    return list(forum(PRESENT, PRESENT + 30 * HOUR, posts_a_day=100))


@pytest.fixture(scope="module")
def result(posts):
    return burstwatch.replay(posts)


@pytest.fixture
def export(posts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("export.jsonl").write_bytes(b"\n".join(map(encode_record, posts)))
    return "export.jsonl"


def test_importing_loads_no_library_until_it_is_needed():
    code = "import burstwatch, sys; print(*sys.modules); burstwatch.replay; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported, used = (set(line.split()) for line in run.stdout.splitlines())
    assert not imported & {"numpy", "faust", "msgspec"}
    assert "numpy" in used and not used & {"pandas", "polars"}


@pytest.mark.parametrize("options", [{}, {"method": "paper", "paper": SMALL}, {"as_is": True}])
def test_each_topic_has_as_many_posts_as_it_says(posts, options):
    result = burstwatch.replay(posts, **options)
    counts = Counter(row["topic_id"] for row in result.posts)
    assert counts == Counter({topic["topic_id"]: topic["post_count"] for topic in result.topics}) != {}
    listed = [(row["board"], row["post_id"]) for row in result.posts]
    assert set(listed) <= {(post.board, post.id) for post in posts}
    assert "method" in options or len(set(listed)) == len(listed)


def test_a_topic_is_its_last_event_with_its_gravest_type_and_its_best_day(result):
    for topic in result.topics:
        events = [event for event in result.events if event.topic_id == topic["topic_id"]]
        days = [row for row in result.power if row["topic_id"] == topic["topic_id"]]
        best = max(days, key=lambda row: row["power"])
        assert topic["type"] == min(
            (event.type for event in events), key=["emergency", "popular", "general"].index
        )
        assert topic["headline"] == events[-1].headline
        assert (topic["peak_day"], topic["peak_power"]) == (best["day"], max(events[-1].series.values))


def test_every_kind_of_source_gives_the_same_result(result, export):
    table = burstwatch.read(export)
    for source in Path(export), [export], iter(table), table.to_pandas(), table.to_polars():
        assert burstwatch.replay(source) == result


async def test_it_works_inside_an_event_loop_and_on_a_source_that_is_bound_to_its_thread(posts, result):
    database = sqlite3.connect(":memory:")
    database.execute(f"create table posts({', '.join(asdict(posts[0]))})")
    database.executemany("insert into posts values(?, ?, ?, ?, ?, ?, ?, ?)", map(astuple, posts))
    assert burstwatch.replay(Post(*row) for row in database.execute("select * from posts")) == result
    database.close()


def test_an_error_in_the_source_reaches_the_caller(posts):
    def failing():
        yield from posts[:100]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        burstwatch.replay(failing())


def test_ten_chosen_days_give_the_papers_lists():
    days, since = list(random_days(1)), FIRST_DAY + timedelta(20)
    posts = [post for day in days for post in day]
    result = burstwatch.replay(posts, since=since, until=str(since + timedelta(10)), paper=SMALL)

    for table, (_, *rules) in zip([result.terms, result.users], KINDS, strict=True):
        assert [tuple(row.values())[2:] for row in table] == [*plain_list(days[20:30], since, *rules)] != []
    for community in result.communities:
        members = [user["author"] for user in result.users if user["community"] == community["community"]]
        assert community["authors"].split(", ") == members
    assert sum(community["author_count"] for community in result.communities) == len(result.users)


def test_a_span_keeps_the_topics_that_have_posts_in_it(posts, result):
    today, times = date_of(20_000), {post.id: post.created_at for post in posts}
    before, after = burstwatch.replay(posts, until=today), burstwatch.replay(posts, since=today)

    assert max(times[row["post_id"]] for row in before.posts) < PRESENT
    assert max(event.at for event in before.events).timestamp() == PRESENT
    active = {row["topic_id"] for row in result.posts if times[row["post_id"]] >= PRESENT}
    assert {topic["topic_id"] for topic in after.topics} == active
    assert 0 < len(active) < len(result.topics)


def test_skipped_records_and_an_empty_span_give_a_warning(posts):
    with pytest.warns(match="Skipped 1 of 3 records: 1 bad_date"):
        result = burstwatch.replay([*posts[:2], {"date": "soon", "text": "x"}])
    assert [(row["position"], row["reason"][:8]) for row in result.skipped] == [("item 2", "bad_date")]
    with pytest.warns(match="No post lies between"):
        burstwatch.replay(posts[:2], since=date(2030, 1, 1))


def test_a_board_keeps_the_shared_settings_beside_its_own(posts):
    result = burstwatch.replay(posts, timezone="Asia/Tokyo", boards={"hosting": {"sensitivity": 2}})
    assert {event.series.timezone for event in result.events if event.board == "hosting"} == {"Asia/Tokyo"}


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ([], {"sensitivty": 2}, "did you mean `sensitivity`"),
        ([], {"date_zone": "Mars"}, "unknown time zone"),
        ([], {"columns": {"txt": "Body"}}, "not a field"),
        ([], {"since": "2025-03-14T10:00"}, "must be a day"),
        ([], {"since": "2025-03-14", "until": "2025-03-14"}, "must be later"),
        ("absent.csv", {}, "no such file"),
        ({"text": ["x"]}, {}, "not dict"),
        ([{"text": "x"}], {}, "no date column"),
        ([{"text": "x", "date": "soon"}], {}, "no record could be used.*soon"),
    ],
)
def test_a_mistake_is_named(source, keywords, message):
    with pytest.raises(BurstwatchError, match=message):
        burstwatch.replay(source, **keywords)


def test_the_command_writes_the_same_tables_and_overwrites_only_its_own(result, export):
    result.to_csv("python")
    for _ in range(2):
        assert CliRunner().invoke(main, ["replay", export, "--tables", "out"]).exit_code == 0
    names = [f"{name}.csv" for name in ("communities", "posts", "terms", "topics", "users")]
    assert sorted(path.name for path in Path("out").iterdir()) == names
    assert all(Path("out", name).read_bytes() == Path("python", name).read_bytes() for name in names)
    assert [*csv.DictReader(Path("out/posts.csv").read_text().splitlines())] == result.posts

    Path("posts.csv").write_text("date,text\n2024-03-15,mine\n")
    refusal = CliRunner().invoke(main, ["replay", "posts.csv", "--tables", "."])
    assert "would overwrite posts.csv" in refusal.stderr and "mine" in Path("posts.csv").read_text()

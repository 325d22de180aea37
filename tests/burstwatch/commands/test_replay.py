import gzip
import json

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from burstwatch.cli import main
from burstwatch.demo.stories import forum
from detection.records import DAY, HOUR, Forget
from streams.codec import encode_record
from tests.deployment import by_board, undisturbed

PRESENT = 20_000 * DAY


@pytest.fixture(scope="module")
def posts():
    return list(forum(PRESENT, PRESENT + 60 * HOUR, posts_a_day=100))


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def replay(records, *flags):
        lines = [record if isinstance(record, bytes) else encode_record(record) for record in records]
        (tmp_path / "posts.jsonl.gz").write_bytes(gzip.compress(b"\n".join(lines), 1))
        return CliRunner().invoke(main, ["replay", "posts.jsonl.gz", *flags])

    return replay


def test_json_gives_every_event_and_leaves_no_file_behind(replay, posts, tmp_path):
    result = replay(posts, "--json")

    assert by_board(map(json.loads, result.stdout.splitlines())) == undisturbed(posts)[0] != {}
    assert [path.name for path in tmp_path.iterdir()] == ["posts.jsonl.gz"]


def test_the_table_ranks_the_emergency_first(replay, posts):
    table = replay(posts, "--top", "1").stdout
    first = table.splitlines()[1]

    assert first.split()[0] == "emergency"
    assert f"Posts: {len(posts):,}." in table
    assert "--top" in table


def test_what_strangers_wrote_cannot_steer_the_terminal(replay, posts):
    hostile = [
        replace(post, board="[bold]\x1b[2J", title=post.title and f"\x1b]0;x\x07\u202e[/red] {post.title}")
        for post in posts
        if post.board == "hosting"
    ]
    result = replay(hostile)

    assert "[bold]" in result.stdout
    assert not set("\x1b\x07\u202e") & set(result.stdout)


def test_bad_lines_are_named_and_the_rest_go_on(replay, posts):
    undated = b'{"id": 1, "board": "b", "created_at": "soon", "text": "x"}'
    result = replay([posts[0], b"{broken", undated, *posts[1:]], "--json")

    assert result.exit_code == 0
    assert result.stdout == replay(posts, "--json").stdout
    assert "line 2: not_json" in result.stderr
    assert "line 3: bad_date" in result.stderr
    assert f"Skipped 2 of {len(posts) + 2:,} records" in result.stderr


def test_the_settings_of_a_board_apply_to_it_alone(replay, posts, tmp_path):
    (tmp_path / "burstwatch.toml").write_text('[boards.hosting]\ntimezone = "Asia/Tokyo"')
    events = map(json.loads, replay(posts, "--json").stdout.splitlines())

    zones = {(event["board"] == "hosting", event["series"]["timezone"]) for event in events}
    assert zones == {(True, "Asia/Tokyo"), (False, "UTC")}


def test_a_missing_file_is_one_clear_line():
    result = CliRunner().invoke(main, ["replay", "absent.jsonl"])
    assert (result.exit_code, result.output) == (1, "Error: cannot read absent.jsonl: no such file\n")


def test_the_report_and_the_tables_heed_requests_to_forget(replay, posts, tmp_path):
    events = map(json.loads, replay(posts, "--json").stdout.splitlines())
    closed = next(event for event in events if event["change"] == "closed")
    board, post = closed["board"], closed["evidence"][0]

    def written_after(*requests):
        result = replay([*posts, *requests], "--as-is", "--report", "report.html", "--tables", ".")
        assert result.exit_code == 0, result.output
        return "".join((tmp_path / name).read_text() for name in ("report.html", "topics.csv"))

    quoted = f'"post_id":"{post["post_id"]}"'
    assert quoted in written_after()
    kept = written_after(Forget(board, post["author"]))
    assert quoted not in kept and closed["topic_id"] in kept
    assert closed["topic_id"] not in written_after(Forget(board, ""))

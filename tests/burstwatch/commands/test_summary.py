import json
from datetime import timedelta
from functools import cache

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from benchmarks.inputs import written
from burstwatch import terminal
from burstwatch.cli import main
from burstwatch.demo.playing import PRESENT
from burstwatch.demo.stories import forum as demo_forum
from detection.messages import utc
from detection.records import DAY, HOUR
from tests.embedded import Embedded

LAST_DAY = utc(PRESENT).date()


def run(*arguments, code=0):
    result = CliRunner().invoke(main, ["summary", *map(str, arguments)])
    assert result.exit_code == code, result.output
    return result.output


@cache
def demo_posts():
    return list(demo_forum(PRESENT, PRESENT + HOUR, posts_a_day=150))


@pytest.fixture
def forum(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts = demo_posts()
    return posts, written("forum", posts).path


@pytest.mark.parametrize("command", ["summary", "replay"])
def test_a_pipe_that_closes_early_costs_no_report(forum, tmp_path, monkeypatch, command):
    def closed(*_, **__):
        raise BrokenPipeError

    monkeypatch.setattr(terminal.out, "print", closed)
    assert CliRunner().invoke(main, [command, str(forum[1]), "--report", "report.html"]).exit_code
    assert (tmp_path / "report.html").stat().st_size


def test_files_and_the_live_state_give_the_same_summary(forum, tmp_path):
    posts, path = forum
    Embedded(tmp_path / "state.sqlite").play(posts[:1000], posts[1000:], follow=("down",))
    flags = "--json", "--days", 7, "--until", LAST_DAY + timedelta(1), "--follow", "down"
    lines = run(path, *flags)
    assert lines == run("--state", "state.sqlite", *flags)
    summaries = list(map(json.loads, lines.splitlines()))
    assert {summary["board"] for summary in summaries} == {post.board for post in posts}
    first, end = summaries[0], (PRESENT // DAY + 1) * DAY
    assert first["post_count"] == sum(
        end - 7 * DAY <= p.created_at < end and p.board == first["board"] for p in posts
    )
    assert any(topic["incident"] or topic["type"] == "emergency" for topic in first["topics"])
    assert {"thread_id", "title", "url", "post_count", "author_count"} <= first["threads"][0].keys()
    assert {"term", "post_id", "url", "excerpt"} <= first["mentions"][0].keys()


def test_one_board_as_text_and_as_a_report(forum, tmp_path):
    posts, path = forum
    text = run(path, "--board", posts[-1].board, "--report", "week.html", "--days", 7)
    last = utc(posts[-1].created_at)
    assert text.startswith(f"Wrote week.html.\n{posts[-1].board}, ")
    assert f"{last.day} {last:%b %Y, %H:%M}: " in text
    assert "Busiest threads" in text and "Busiest threads" in (tmp_path / "week.html").read_text()


def test_a_post_with_a_wrong_year_does_not_move_the_period(forum):
    posts, path = forum
    stray = replace(posts[-1], id="stray", created_at=PRESENT + 365 * DAY)
    note, summary = run(written("stray", [*posts, stray]).path).split("\n", 1)
    assert summary == run(path) and "far ahead" in note


def test_files_show_closed_topics_even_if_no_history_is_kept(forum, monkeypatch):
    posts = forum[0]
    path = written("longer", [*posts, replace(posts[-1], id="later", created_at=PRESENT + 12 * DAY)]).path
    expected = run(path, "--days", 28, "--json")
    assert '"change":"closed"' in expected
    monkeypatch.setenv("BURSTWATCH_HISTORY_DAYS", "0")
    assert run(path, "--days", 28, "--json") == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--board", "nowhere"], "no post is on the board 'nowhere'; there are:"),
        (["--until", "1999-01-01"], "the first post is later than --until"),
        (["--report", "posts-0.jsonl"], "would overwrite"),
    ],
)
def test_a_mistake_is_named(forum, flags, message):
    assert message in run(forum[1], *flags, code=1)

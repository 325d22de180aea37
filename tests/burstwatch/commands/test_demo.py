import html
import json
import re
import signal

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from burstwatch.demo.playing import PRESENT
from burstwatch.demo.stories import forum
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.records import HOUR
from streams.topics import EVENTS
from tests.deployment import Process, wait_until


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def report_in(path):
    return json.loads(re.search('type="application/json">(.*?)</script>', path.read_text())[1])


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "posts.jsonl"
    path.write_bytes(run("demo", "--posts").stdout_bytes)
    return path


def test_the_demo_catches_an_emergency_and_relabels_events():
    result = run("demo")
    assert result.exit_code == 0
    assert re.search(r"hosting .*\n +caught \d+ seconds after its first post", result.stdout)
    assert re.search(r"15:30 +emergency +hosting .*\n.*(people|person) .* within 1 minute", result.stdout)
    assert re.search(r"popular +games .*\n +relabelled from general", result.stdout)
    assert re.search(r"emergency +town .*([Ff]ire|explosion).*\n +relabelled from general", result.stdout)


@pytest.mark.parametrize("seed", range(3))
def test_at_any_hour_the_stories_are_found_and_nothing_else(seed):
    present, types = PRESENT + seed * 1000.3 * HOUR, {}

    def note(events):
        for event in events:
            story = event.evidence[0].thread_id.split("-")[0]
            types[event.topic_id] = story, event.type

    play([list(forum(present, present + HOUR, seed=seed))], Settings(), {EVENTS: note})
    assert len(types) == 5
    assert dict(types.values()) == {
        "expansion": "popular",
        "aurora": "general",
        "contest": "general",
        "festival": "emergency",
        "outage": "emergency",
    }


def test_a_replay_of_its_posts_reports_the_same_topics(posts, tmp_path):
    assert run("demo", "--report", tmp_path / "demo.html").exit_code == 0
    result = run("replay", posts, "--json", "--report", tmp_path / "replay.html")
    report = report_in(tmp_path / "replay.html")
    assert report["topics"] == report_in(tmp_path / "demo.html")["topics"]
    assert report["details"].keys() == {json.loads(line)["topic_id"] for line in result.stdout.splitlines()}
    assert report["reading"]["sources"] == ["posts.jsonl"]


def test_a_report_never_overwrites_posts(posts):
    before = posts.read_bytes()
    for files in [posts], ["-"]:
        result = run("replay", "--report", posts, *files)
        assert result.exit_code == 1 and "would overwrite" in result.stderr
    assert posts.read_bytes() == before


def test_a_missing_folder_is_named_before_the_replay(posts, tmp_path):
    result = run("replay", posts, "--report", tmp_path / "none" / "report.html")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no folder" in result.stderr


def test_the_ways_to_play_exclude_each_other():
    assert "choose one" in run("demo", "--serve", "--feed").stderr


def test_served_it_shows_the_page_and_leaves_the_users_deployment_alone(tmp_path):
    own = {"BURSTWATCH_STATE": "real.sqlite", "BURSTWATCH_NOTIFY_TO": "refused-if-used://"}
    demo = Process(tmp_path, ["demo", "--serve"], own)
    wait_until(lambda: "Riverside" in (demo.get("/api/topics") or "") or not demo.is_alive, "the page")
    assert "<title>burstwatch</title>" in (demo.get("/") or demo.log)
    topic_id = json.loads(demo.get("/api/topics"))["topics"][0]["topic_id"]
    post = json.loads(demo.get(f"/api/topics/{topic_id}"))["event"]["evidence"][0]
    thread = demo.get(post["url"].removeprefix(f"http://127.0.0.1:{demo.port}"))
    assert f'id="{post["post_id"]}"' in thread and html.escape(post["excerpt"]) in thread
    assert demo.stop(signal.SIGINT) == 0
    assert not (tmp_path / "real.sqlite").exists()

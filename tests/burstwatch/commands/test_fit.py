import errno
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from detection.models import JUDGE_FILE, READER_FILE, load_formulas, load_reader
from tests.boards import NOW
from tests.burstwatch.fitting.made import (
    OUTAGE,
    SERVICES,
    planted,
    story,
    write_board,
    write_labels,
    write_set,
    write_truth,
)


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fit(monkeypatch):
    """Without processes, which are slow to start. `quiet` holds a set with no candidate."""
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda **_: ThreadPoolExecutor(1))
    write_quiet("quiet")
    return lambda line: run(f"fit {line}")


def write_quiet(folder, *more):
    write_set(Path(folder), "q", planted(OUTAGE[:1], "mail", NOW), [story(["mail0"]), *more])


def test_the_fitted_models_find_the_incidents_of_a_new_board(tmp_path):
    for seed, name in enumerate("abc"):
        write_board(Path("sets"), name, seed)
        write_labels(Path("labels"), name)
    result = run("fit sets --labels labels -o models --left-out without --json")

    assert result.exit_code == 0
    tables = {table["experiment"]: table["rows"] for table in map(json.loads, result.stdout.splitlines())}
    rows = tables["alerts, the new models, fitted without the set"]
    assert [(row["set"], row["wanted"]) for row in rows] == [("a", 6), ("b", 6), ("c", 6), ("all sets", 18)]
    assert rows[-1]["recall"] > 0.8
    for name in JUDGE_FILE, READER_FILE:
        assert len({path.read_bytes() for path in tmp_path.rglob(name)}) == 4

    write_board(Path("new"), "d", 9)
    replay = "replay new/d.jsonl.gz --json"
    told = run(f"{replay} --detector-model {tmp_path / 'models'}").stdout
    alerts = [event for event in map(json.loads, told.splitlines()) if event["type"] == "emergency"]
    assert {post["post_id"][:-1] for event in alerts for post in event["evidence"]} >= set(SERVICES)
    assert told != run(replay).stdout


def test_one_board_is_fitted_but_not_scored_and_without_labels_the_reader_stays(fit, tmp_path):
    write_board(Path("one"), "a", 1)
    result = fit("one -o models")

    assert result.exit_code == 0
    assert "none to leave out" in result.stderr
    assert load_formulas("models") != load_formulas(None)
    assert (load_reader(str(tmp_path / "models")).weights == load_reader(None).weights).all()


def test_a_set_without_candidates_keeps_the_shipped_formulas_and_says_so(fit):
    assert "stay as shipped: story (topic)" in fit("quiet -o models").stderr
    assert load_formulas("models") == load_formulas(None)


def test_a_set_without_candidates_does_not_stop_the_others(fit):
    write_board(Path("one"), "a", 1)
    result = fit("one quiet -o models")
    assert result.exit_code == 0
    assert "the new models" in result.stdout


def test_a_story_that_names_no_post_is_pointed_out(fit):
    write_quiet("quiet", story(["mistyped"]))
    assert "cannot be found: 1, the first at `$.stories[1]`" in fit("quiet -o models").stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("empty -o models", "empty has no file NAME.truth.json"),
        ("storyless -o models", "no set has a story"),
        ("quiet -o models --together q,z*", "no set is called 'z*'"),
        ("quiet -o models --examples empty", "--examples only adds to --labels"),
        ("quiet -o models --labels empty", "the file for q would be q.tsv"),
        ("quiet twin -o models --labels twin", "q.tsv would label 2 files of posts"),
        ("quiet twin -o models --left-out without", "two sets are called 'q'"),
        ("quiet -o twin/q.tsv/models", "cannot write twin/q.tsv/models: Not a directory"),
        ("quiet -o blocked", "cannot write blocked/judge.json: Is a directory"),
    ],
)
def test_bad_input_names_the_cause(fit, line, cause):
    for folder in "empty", "blocked/judge.json":
        Path(folder).mkdir(parents=True)
    write_truth(Path("storyless"), "s", [], file="../quiet/q.jsonl.gz")
    write_quiet("twin")
    Path("twin/q.tsv").write_text("O\tmail0\n")
    result = fit(line)

    assert result.exit_code != 0
    assert cause in result.stderr


def test_a_read_only_output_is_refused_before_the_fit(fit, monkeypatch):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    # Permissions would not stop a test that runs as root.
    monkeypatch.setattr("burstwatch.commands.fit.TemporaryFile", refuse)
    assert fit("quiet -o models").stderr == "Error: cannot write models: Read-only file system\n"

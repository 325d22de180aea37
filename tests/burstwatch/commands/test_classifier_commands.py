"""`classify`, `train` and `evaluate classifier`, as a user runs them."""

import json

import msgspec
import pytest
from click.testing import CliRunner

from burstwatch.cli import main
from detection.classifier.fitting import RECIPES
from streams.models import load_model
from tests.labelled_series import labelled_series


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def write(tmp_path):
    def write_lines(lines):
        path = tmp_path / "lines.jsonl"
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return path

    return write_lines


@pytest.fixture
def labelled():
    return msgspec.to_builtins(labelled_series(seed=1))


@pytest.mark.parametrize("model", RECIPES)
def test_classify_gives_every_valid_series_a_type(write, model):
    series = [[0], [5], [4] * 40, [1e12, 0], [1] * 5000]
    lines = [{"name": n, "values": values, "before": None} for n, values in enumerate(series)]
    results = printed(run("classify", "--model", model, write(lines)))
    assert [result["name"] for result in results] == [0, 1, 2, 3, 4]
    for result in results:
        assert sum(result["probabilities"].values()) == pytest.approx(1, abs=1e-3)
        assert result["probabilities"][result["type"]] == max(result["probabilities"].values())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"values": []}', "length >= 1 - at `$.values`"),
        ('{"values": [1, -2]}', ">= 0.0 - at `$.values[1]`"),
        ('{"values": [1, "two"]}', "got `str` - at `$.values[1]`"),
        ('{"values": [1], "before": [null]}', "got `null` - at `$.before[0]`"),
        ('{"values": [1e300]}', "<= 1000000000000.0"),
        ('{"values": [NaN]}', "malformed"),
        ('{"before": [1]}', "`values` is missing"),
        ("[1, 2]", "Expected `object`"),
        pytest.param('{"values": [' + "1," * 600_000 + "1]}", "longer than", id="long"),
    ],
)
def test_a_bad_line_costs_one_line(write, line, cause):
    result = run("classify", write([line, {"values": [3, 1] + [0] * 38}]))
    bad, good = printed(result)
    assert "line 1: " in bad["error"]
    assert cause in bad["error"]
    assert good["type"] == "general"
    assert (result.exit_code, result.stderr) == (1, bad["error"] + "\n")


def test_a_trained_model_follows_its_users_labels(write, labelled, tmp_path):
    swap = {"emergency": "general", "general": "emergency", "popular": "popular"}
    lines = [line | {"type": swap[line["type"]]} for line in labelled]
    path, model = write(lines), tmp_path / "model.json"
    assert "60 series" in run("train", path, "-o", model).stdout
    assert [row["type"] for row in printed(run("classify", "--model", model, path))] == [
        line["type"] for line in lines
    ]
    [table] = printed(run("evaluate", "classifier", path, "--model", model, "--json"))
    assert table["rows"][-1] == {"type": "mean", "precision": 1, "recall": 1, "f1": 1}


def test_of_exported_events_each_topics_latest_is_learnt(write, labelled, tmp_path):
    events = [
        {"topic_id": str(number), "version": version, "type": kind, "series": line}
        for number, line in enumerate(labelled)
        for version, kind in ((1, "general"), (3, line["type"]), (2, "general"))
    ]
    run("train", write(events), "-o", tmp_path / "model.json")
    model = load_model(str(tmp_path / "model.json"))
    assert model.fitted_on == "60 series (20 emergency, 20 general, 20 popular): lines.jsonl"
    assert (tuple(model.features), model.typical_peak) == (RECIPES["live"].features, None)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "no series in"),
        ([{"values": [1]}], "line 1: Object missing required field `type`"),
        ([{"values": [1], "type": "urgent"}], "line 1: Invalid enum value 'urgent'"),
        ([{"values": [1], "type": "general"}], "no example is of type emergency or popular"),
    ],
)
def test_bad_training_data_leaves_the_old_model(write, tmp_path, lines, cause):
    model = tmp_path / "model.json"
    model.write_text("old")
    result = run("train", write(lines), "-o", model)
    assert cause in result.stderr
    assert (result.exit_code, model.read_text()) == (1, "old")


def test_train_does_not_overwrite_its_input(write, labelled):
    path = write(labelled)
    assert "would replace the training data" in run("train", path, "-o", path).stderr


def test_evaluate_runs_every_experiment(write, labelled):
    result = run("evaluate", "classifier", write(labelled), "--folds", 3, "--repeats", 2, "--json")
    tables = {table["experiment"]: table["rows"] for table in printed(result)}
    sizes = {name: len(rows) for name, rows in tables.items()}
    assert sizes == {"by_age": 4, "by_type": 16, "methods": 16, "subsets": 26, "variance": 25}
    assert min(row["f1"] for row in tables["methods"]) > 0.8


def test_evaluate_does_what_it_can_without_scikit_learn(write, labelled, monkeypatch):
    monkeypatch.setattr("burstwatch.commands.evaluate.find_spec", lambda _: None)
    result = run("evaluate", "classifier", write(labelled), "--folds", 3, "--repeats", 2)
    assert "paper-three" in result.stdout
    assert "pip install scikit-learn" in result.stderr

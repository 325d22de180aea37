"""A folder of models is data: it steers the detector, and a bad one is refused by name."""

import json
from random import Random

import numpy as np
import pytest
from numba.core.event import install_recorder

from detection.errors import BurstwatchError
from detection.kernel.judge import Condition, Formula, Formulas, Leaf
from detection.kernel.search.triggers import TRIGGERS
from detection.models import (
    JUDGE_FILE,
    READER_FILE,
    load_formulas,
    load_judge,
    load_models,
    load_reader,
    save_formulas,
    save_reader,
)
from detection.settings import BoardSettings
from detection.text.reader import REPORT, SCORES, SLOTS, Reader
from tests.boards import alerts, play, threads

FIRST = TRIGGERS[0].name
WEIGHTS, BIASES = np.zeros((SLOTS, SCORES), np.int8), np.zeros(SCORES, np.float32)
OUTAGE = threads(*(f"Webmail is down | Webmail fails in office {n}, anyone else?" for n in range(6)))


def write(folder, weights=WEIGHTS):
    """Every candidate is a topic, and an emergency if its posts are surely reports."""
    formulas = Formulas(Formula(20), Formula(20, {"mean_report": 100}))
    save_reader(Reader(weights, BIASES), folder)
    save_formulas({trigger.name: formulas for trigger in TRIGGERS}, folder)
    return folder


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "models")


def refusal(folder):
    with pytest.raises(BurstwatchError) as caught:
        load_models([BoardSettings(), BoardSettings(detector_model=str(folder))])
    return str(caught.value)


def test_what_is_saved_is_loaded(tmp_path):
    weights = WEIGHTS.copy()
    weights[7] = np.arange(SCORES) - 5
    leaves = [Leaf(0.5, [Condition("span", True, 1.5), Condition("level", False, -2)]), Leaf(-1, [])]
    formulas = {FIRST: Formulas(Formula(1, {"span": -0.25}, leaves), Formula(-3))}
    save_reader(Reader(weights, BIASES + 1), tmp_path)
    save_formulas(formulas, tmp_path)

    assert load_formulas(str(tmp_path)) == formulas
    assert all(map(np.array_equal, load_reader(str(tmp_path)), (weights, BIASES + 1)))


def test_an_edited_weight_changes_the_events_and_compiles_nothing(folder, tmp_path):
    calm = play(OUTAGE, detector_model=str(folder)).topics
    assert calm
    assert not alerts(calm)

    judge = write(tmp_path / "judge") / JUDGE_FILE
    judge.write_text(judge.read_text().replace('"mean_report": 100', '"mean_report": 0'))
    weights = WEIGHTS.copy()
    weights[:, REPORT] = 127
    with install_recorder("numba:compile") as compilations:
        for edited in judge.parent, write(tmp_path / "reader", weights):
            assert alerts(play(OUTAGE, detector_model=str(edited)).topics)
    assert not compilations.buffer


@pytest.mark.parametrize("name", [READER_FILE, JUDGE_FILE])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    assert refusal(folder) == f"cannot read the model {folder / name}: No such file or directory"


@pytest.mark.parametrize("name", [READER_FILE, JUDGE_FILE])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda its: its[: len(its) // 2], lambda _: b"\xff text"])
def test_a_damaged_file_is_named(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    assert f"{folder / name} is damaged" in refusal(folder)


def test_no_changed_byte_in_an_archive_gives_a_traceback(tmp_path):
    path, random = tmp_path / READER_FILE, Random(1)
    save_reader(Reader(WEIGHTS[:3], BIASES), tmp_path)
    whole = path.read_bytes()
    for place in range(len(whole)):
        for value in whole[place] ^ 1, random.randrange(256):
            path.write_bytes(whole[:place] + bytes([value]) + whole[place + 1 :])
            with pytest.raises(BurstwatchError, match=READER_FILE):
                load_reader(str(tmp_path))


@pytest.mark.parametrize(
    "reader",
    [
        Reader(WEIGHTS[:100], BIASES),
        Reader(WEIGHTS.astype(np.int16), BIASES),
        Reader(np.asfortranarray(WEIGHTS), BIASES),
        Reader(WEIGHTS, BIASES[1:]),
        Reader(WEIGHTS, BIASES + np.nan),
    ],
)
def test_a_reader_of_another_shape_is_refused(folder, reader):
    save_reader(reader, folder)
    assert f"{READER_FILE} does not suit this release" in refusal(folder)


@pytest.mark.parametrize(
    ("topic", "cause"),
    [
        (None, f"nothing for the trigger {FIRST!r}"),
        ({"bias": 0, "weights": {"moon": 1}}, "unknown feature 'moon'"),
        ({"bias": 0, "wieghts": {}}, "unknown field `wieghts`"),
        ({"bias": 1e300}, "topic.bias"),
        ({"bias": 0, "leaves": [[1, [["span", True, 0]] * 4]]}, "length <= 3"),
    ],
)
def test_unsuitable_formulas_name_the_cause(folder, topic, cause):
    formulas = json.loads((folder / JUDGE_FILE).read_text())
    others = formulas.pop(FIRST)
    formulas |= {FIRST: others | {"topic": topic}} if topic else {}
    (folder / JUDGE_FILE).write_text(json.dumps(formulas))
    assert cause in refusal(folder)


def test_the_shipped_models_suit_this_release():
    assert load_reader(None).weights.any()
    assert len(load_judge(None).formulas) == len(TRIGGERS)

import json

import pytest

from detection.classifier.fitting import RECIPES, fit
from detection.classifier.model import likeliest
from detection.errors import BurstwatchError
from streams.models import MAX_MODEL_BYTES, SHIPPED_MODELS, load_model, save_model
from tests.labelled_series import labelled_series


def test_each_recipe_is_shipped_with_its_features():
    shipped = {name: tuple(load_model(name).features) for name in SHIPPED_MODELS}
    assert shipped == {name: recipe.features for name, recipe in RECIPES.items()}


@pytest.mark.parametrize(
    ("values", "before", "expected"),
    [
        ([30, 90, 40, 10, 3, 1] + [0] * 34, [0] * 30, "emergency"),
        ([300, 900, 400], [3] * 30, "emergency"),
        ([3, 1] + [0] * 38, [], "general"),
        ([0] * 40, [], "general"),
        ([1, 2, 0, 1] * 10, [1, 0] * 15, "popular"),
        ([1000, 1200, 900, 1100] * 10, [1000] * 30, "popular"),
        ([20, 22, 18, 25] * 10, [], "popular"),
    ],
)
def test_the_counts_model_knows_plain_cases_at_any_scale(values, before, expected):
    assert likeliest(load_model("counts").posterior(values, before)) == expected


@pytest.mark.parametrize("name", RECIPES)
def test_a_saved_model_loads_unchanged(name, tmp_path):
    model = fit(labelled_series(seed=1), RECIPES[name], "text with [\n1,\n2] in it")
    save_model(model, tmp_path / "model.json")
    assert load_model(str(tmp_path / "model.json")) == model


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: model.pop("stages"), "missing required field `stages`"),
        (lambda model: model["stages"].clear(), "length >= 1"),
        (lambda model: model["features"].append("colour"), "unknown feature 'colour'"),
        (lambda model: model["features"].pop(), "one number for each feature"),
        (lambda model: model["stages"][0].pop("general"), "missing required field `general`"),
        (lambda model: model["stages"][0]["general"].update(deviations=[0, 0, 0]), "deviations"),
        (lambda model: model["stages"][0]["general"].update(means=[1e300, 0, 0]), "means"),
        (lambda model: model["stages"][0]["general"].update(prior=float("nan")), "malformed"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(damage, cause, tmp_path):
    path = tmp_path / "model.json"
    save_model(load_model("paper-three"), path)
    model = json.loads(path.read_text())
    damage(model)
    path.write_text(json.dumps(model))
    with pytest.raises(BurstwatchError, match=f"is damaged: .*{cause}"):
        load_model(str(path))


def test_other_files_are_refused(tmp_path):
    with pytest.raises(BurstwatchError, match=r"No such file.*paper-five"):
        load_model("paper-six")
    (tmp_path / "big").write_bytes(b" " * (MAX_MODEL_BYTES + 1))
    with pytest.raises(BurstwatchError, match="not a model"):
        load_model(str(tmp_path / "big"))

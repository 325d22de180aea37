"""Follows which sets each model has seen, with stand-ins for the fitters that write it into their result."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from burstwatch.fitting import nested
from burstwatch.fitting.folds import deal
from burstwatch.fitting.sets import find_sets
from detection.kernel.judge import Formula, Formulas
from detection.kernel.search.triggers import TRIGGERS
from detection.records import Post
from tests.boards import BOARD, NOW
from tests.burstwatch.fitting.made import story, write_set, write_truth


@pytest.mark.parametrize("folds", [3, 5])
def test_no_model_has_seen_what_it_is_used_on(tmp_path, monkeypatch, folds):
    for name in "abcdef":
        write_set(tmp_path, name, [Post("p", BOARD, NOW, "hello")], [story(["p"])])
        (tmp_path / f"{name}.tsv").touch()
    write_truth(tmp_path, "more", [], file="a.jsonl.gz")
    sets = find_sets([tmp_path])
    fold_of = deal(sets, ["b,c"], folds)
    everything, readers, judges = {its.posts_file for its in sets}, {}, {}

    def posts_of(fold):
        return {its.posts_file for its, own in zip(sets, fold_of, strict=True) if own == fold}

    def find_candidates(labelled, folders):
        seen = [readers[Path(folder)] for folder in folders]
        assert not any(posts_of(fold_of[sets.index(labelled)]) & its for its in seen)
        return [SimpleNamespace(labelled=labelled, deadlines=[], reader=its) for its in seen]

    class Judged(dict):
        def __init__(self, found, _):
            super().__init__({trigger.name: Formulas(Formula(0), Formula(0)) for trigger in TRIGGERS})
            self.taught = {its.labelled.posts_file for its in found}
            self.seen = self.taught.union(*(its.reader for its in found))

    stand_ins = {
        "real_examples": lambda labelled, _: labelled.posts_file,
        "fit_reader": set,
        "save_reader": lambda seen, folder: readers.update({folder: seen}),
        "find_candidates": find_candidates,
        "fit_judge": Judged,
        "save_formulas": lambda judged, folder: judges.update({folder: judged}),
        "score": lambda _, folder: Path(folder),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(nested, name, stand_in)
    fit = nested.Fit(sets, fold_of, tmp_path, None, tmp_path / "work", SimpleNamespace(map=map), print)
    fit.run()

    assert readers[fit.folder()] == judges[fit.folder()].taught == everything
    for fold, folder in zip(fold_of, fit.score_left_out(), strict=True):
        assert readers[folder] == judges[folder].taught == judges[folder].seen == everything - posts_of(fold)

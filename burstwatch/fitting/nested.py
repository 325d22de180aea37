"""The whole fit, with nested cross-validation.

A judge must learn from scores as weak as those of an unseen board. So a set's candidates always come from a
reader that was fitted without it and, for the judge of a fold, without that fold as well.

Sets with calm stories are taught a second time, as read by the judge's own reader. The words of grave news
belong to its times, so a board like a known one scores far higher than an unseen one, and must not page for
that alone.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import combinations, repeat
from pathlib import Path
from typing import get_args

from msgspec import Struct

from burstwatch.fitting.bags import Question
from burstwatch.fitting.candidates import Found, find_candidates
from burstwatch.fitting.judge import fit_judge
from burstwatch.fitting.reader import Examples, fit_reader, invented_examples, labels_file, real_examples
from burstwatch.fitting.scoring import score
from burstwatch.fitting.sets import LabelledSet
from detection.errors import BurstwatchError
from detection.kernel.judge import Formulas
from detection.kernel.search.triggers import TRIGGERS
from detection.models import load_formulas, load_reader, save_formulas, save_reader


class Fit(Struct):
    sets: Sequence[LabelledSet]
    folds: Sequence[int]
    # Folders of labels of single posts, and of invented posts. Without the first, the shipped reader stays.
    labels: Path | None
    examples: Path | None
    # Holds one folder of models for each choice of folds that they have not seen.
    work: Path
    pool: Executor
    say: Callable[[str], None]

    def folder(self, *without: int) -> Path:
        return self.work / "-".join(["without", *map(str, sorted(set(without)))])

    def run(self) -> None:
        """Leaves the final models in `folder()`, and those that have not seen a fold in `folder(fold)`."""
        if not any(labelled.truth.stories for labelled in self.sets):
            raise BurstwatchError("no set has a story, so there is nothing to learn")
        folds = sorted(set(self.folds))
        outer = [(), *((fold,) for fold in folds if len(folds) > 1)]
        self.say("Fitting the readers")
        self._fit_readers([(), *combinations(folds, 1), *combinations(folds, 2)])
        self.say("Searching for candidates")
        found = self._search(outer)
        for its in found:
            self._note_absent_stories(its[0][1])
        self.say("Fitting the judges")
        taught = [[one for its in found for judge, one in its if judge == without] for without in outer]
        shipped = load_formulas(None)
        fitted = dict(zip(outer, self.pool.map(fit_judge, taught, repeat(shipped)), strict=True))
        for without, formulas in fitted.items():
            save_formulas(formulas, self.folder(*without))
        self._note_kept_formulas(fitted[()], shipped)

    def score_left_out(self) -> list[dict[str, Counter[str]]]:
        return list(self.pool.map(score, self.sets, [str(self.folder(fold)) for fold in self.folds]))

    def _note_absent_stories(self, found: Found) -> None:
        if absent := [number for number, deadline in enumerate(found.deadlines) if not deadline]:
            self.say(
                f"{found.labelled.path}: stories that name none of its posts, and so cannot be found: "
                f"{len(absent)}, the first at `$.stories[{absent[0]}]`"
            )

    def _note_kept_formulas(self, fitted: dict[str, Formulas], shipped: dict[str, Formulas]) -> None:
        kept = [
            f"{trigger.name} ({question})"
            for trigger in TRIGGERS
            for question in get_args(Question)
            if getattr(trigger, question)
            and getattr(fitted[trigger.name], question) == getattr(shipped.get(trigger.name), question, None)
        ]
        if kept:
            self.say(f"The sets taught nothing new for these, which stay as shipped: {', '.join(kept)}")

    def _fit_readers(self, plans: list[tuple[int, ...]]) -> None:
        if not self.labels:
            for without in plans:
                save_reader(load_reader(None), self.folder(*without))
            return
        labelled = {
            its.posts_file: (its, fold)
            for its, fold in zip(self.sets, self.folds, strict=True)
            if labels_file(self.labels, its).exists()
        }
        sets, folds = [its for its, _ in labelled.values()], [fold for _, fold in labelled.values()]
        for path, count in Counter(labels_file(self.labels, its) for its in sets).items():
            if count > 1:
                raise BurstwatchError(f"{path} would label {count} files of posts; give them different names")
        invented = [invented_examples(self.examples)] if self.examples else []
        if not sets or (len(set(folds)) < 3 and not invented):
            raise BurstwatchError(
                f"{self.labels} needs labels for sets of three folds, or for one set and --examples; "
                f"the file for {self.sets[0].name} would be {labels_file(self.labels, self.sets[0]).name}"
            )
        real = list(self.pool.map(real_examples, sets, repeat(self.labels)))
        taught: list[list[Examples]] = [
            invented + [its for its, fold in zip(real, folds, strict=True) if fold not in without]
            for without in plans
        ]
        for without, reader in zip(plans, self.pool.map(fit_reader, taught), strict=True):
            save_reader(reader, self.folder(*without))

    def _search(self, outer: list[tuple[int, ...]]) -> list[list[tuple[tuple[int, ...], Found]]]:
        """For each set, the judges that learn from it, each with candidates."""
        judges, readers = [], []
        for labelled, fold in zip(self.sets, self.folds, strict=True):
            its = [without for without in outer if fold not in without]
            again = its if self.labels and labelled.has_calm_stories and not labelled.truth.partial else []
            unseen = [self.folder(fold, *without) if self.labels else self.folder() for without in its]
            judges.append(its + again)
            readers.append([*map(str, unseen), *(str(self.folder(*without)) for without in again)])
        found = self.pool.map(find_candidates, self.sets, readers)
        return [list(zip(*pair, strict=True)) for pair in zip(judges, found, strict=True)]

import shutil
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import click

from burstwatch.commands.evaluate import json_flag
from burstwatch.writing import writing

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
NEW_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=FOLDER, metavar="FOLDER...")
@click.option("-o", "--output", type=NEW_FOLDER, required=True, help="The folder of models to write.")
@click.option("--labels", type=FOLDER, help="Labels of single posts. With them the reader is fitted too.")
@click.option("--examples", type=FOLDER, help="Invented posts with their labels, for the reader.")
@click.option("--folds", type=click.IntRange(2, 20), default=5, show_default=True)
@click.option("--together", multiple=True, metavar="A,B*", help="Sets to leave out as one. May be repeated.")
@click.option("--left-out", type=NEW_FOLDER, help="Also keep, for each set, the models fitted without it.")
@json_flag
def fit(
    folders: tuple[Path, ...],
    output: Path,
    labels: Path | None,
    examples: Path | None,
    folds: int,
    together: tuple[str, ...],
    left_out: Path | None,
    as_json: bool,
) -> None:
    """Fit the detector to labelled boards, and score it on each with that board left out.

    A FOLDER holds files NAME.truth.json, each beside its posts. Use the result with --detector-model.
    """
    if not (find_spec("lightgbm") and find_spec("sklearn")):
        raise click.ClickException("this needs two more packages: pip install lightgbm scikit-learn")
    if examples and not labels:
        raise click.UsageError("--examples only adds to --labels")
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from burstwatch import terminal
    from burstwatch.evaluation.results import show
    from burstwatch.fitting.folds import deal
    from burstwatch.fitting.nested import Fit
    from burstwatch.fitting.scoring import score
    from burstwatch.fitting.sets import find_sets
    from burstwatch.fitting.tables import tables

    sets = find_sets(folders)
    fold_of = deal(sets, together, folds)
    fold_by_name: dict[str, int] = {}
    for labelled, fold in zip(sets, fold_of, strict=True) if left_out else ():
        if fold_by_name.setdefault(labelled.name, fold) != fold:
            raise click.ClickException(
                f"--left-out: two sets are called {labelled.name!r}; rename one, or name them in --together"
            )
    # A folder that cannot be written should fail now, and not after minutes of fitting.
    for folder in filter(None, (output, left_out)):
        _prepare(folder)
    with (
        writing(output),
        TemporaryDirectory() as work,
        ProcessPoolExecutor(mp_context=get_context("spawn")) as pool,
    ):
        fitting = Fit(sets, fold_of, labels, examples, Path(work), pool, terminal.note)
        fitting.run()
        _copy(fitting.folder(), output)
        terminal.note(f"Wrote {output}. Scoring")
        show(tables(sets, list(pool.map(score, sets, repeat(None))), "the shipped models"), as_json)
        if len(set(fold_of)) == 1:
            terminal.note("With one board there is none to leave out, so the new models are not scored.")
            return
        show(tables(sets, fitting.score_left_out(), "the new models, fitted without the set"), as_json)
        for name, fold in fold_by_name.items():
            _copy(fitting.folder(fold), Path(left_out or "", name))


def _prepare(folder: Path) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()


def _copy(models: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for file in models.iterdir():
        shutil.copyfile(file, folder / file.name)

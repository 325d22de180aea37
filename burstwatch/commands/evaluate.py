from importlib.util import find_spec
from math import inf
from typing import TYPE_CHECKING

import click

from burstwatch.options.files import file_options
from burstwatch.options.settings import settings_options, time_option

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from streams.files import ReadOptions

json_flag = click.option("--json", "as_json", is_flag=True, help="Print each table as one JSON line.")


@click.group()
def evaluate() -> None:
    """Measure the classifier or the detector on your own labels."""


@evaluate.command()
@click.argument("files", nargs=-1, required=True, metavar="LABELLED.jsonl...")
@click.option("--folds", type=click.IntRange(2, 100), default=10, show_default=True)
@click.option(
    "--repeats", type=click.IntRange(2, 100), default=10, show_default=True, help="Shuffles of the data."
)
@click.option("--seed", default=0, show_default=True)
@click.option("--model", metavar="NAME|FILE", help="Only score this fitted model, on series it has not seen.")
@json_flag
def classifier(
    files: tuple[str, ...], folds: int, repeats: int, seed: int, model: str | None, as_json: bool
) -> None:
    """Compare models, methods and features, as Ma et al. did.

    The files are those of `train`. Series with the same `group` are never split between fitting and testing.
    """
    from burstwatch.evaluation.classifier import Experiments, score_model
    from burstwatch.evaluation.results import show
    from streams.models import load_model
    from streams.series import read_examples

    examples = read_examples(files)
    if model:
        show([score_model(load_model(model, any(one.exported for one in examples)), examples)], as_json)
        return
    experiments = Experiments(examples, folds, repeats, seed)
    show([experiments.by_age(), experiments.by_type()], as_json)
    if find_spec("sklearn"):
        show([experiments.methods(), *experiments.feature_study()], as_json)
    else:
        click.echo("To compare methods and feature subsets too: pip install scikit-learn", err=True)


@evaluate.command()
@click.argument("files", nargs=-1, required=True, metavar="POSTS...")
@click.option(
    "--stories",
    "stories_file",
    metavar="FILE",
    required=True,
    help='One story a line: {"board": "help", "threads": ["812", "815"], "type": "emergency"}.',
)
@time_option("--since", "The start of the period that is labelled.")
@time_option("--until", "Its end.")
@click.option(
    "--sweep", metavar="SETTING=A,B,...", help="Such as paper.max_cost=1.6,2.4,4 or method=live,paper."
)
@json_flag
@settings_options("method", "timezone", "sensitivity", "model", "detector_model")
@file_options
def detection(
    files: tuple[str, ...],
    stories_file: str,
    since: float | None,
    until: float | None,
    sweep: str | None,
    as_json: bool,
    settings: "Settings",
    read_options: "ReadOptions",
) -> None:
    """Score topics and alerts against the stories that you have labelled, as Chen et al. did."""
    from burstwatch import terminal
    from burstwatch.analysis.tally import Tally
    from burstwatch.evaluation.detection import compare, trials_of
    from burstwatch.evaluation.results import show
    from burstwatch.evaluation.stories import Stories
    from streams.files import read_batches

    stories = Stories(stories_file, -inf if since is None else since, inf if until is None else until)
    setting, trials = trials_of(settings, sweep)
    tally = Tally()
    with terminal.progress_bar("Replaying") as on_progress:
        tables = [
            *compare(setting, trials, tally.records(read_batches(files, read_options, on_progress)), stories)
        ]
    tally.close()
    if unseen := stories.unseen():
        terminal.note(f"Stories left out, because none of their threads is in the posts: {unseen}.")
    show(tables, as_json)

from importlib.util import find_spec

import click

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
        show([score_model(load_model(model), examples)], as_json)
        return
    experiments = Experiments(examples, folds, repeats, seed)
    show([experiments.by_age(), experiments.by_type()], as_json)
    if find_spec("sklearn"):
        show([experiments.methods(), *experiments.feature_study()], as_json)
    else:
        click.echo("To compare methods and feature subsets too: pip install scikit-learn", err=True)

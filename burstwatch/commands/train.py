from collections import Counter
from pathlib import Path

import click

from streams.models import SHIPPED_MODELS, save_model


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="LABELLED.jsonl...")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The model file to write.",
)
@click.option(
    "--like",
    type=click.Choice(SHIPPED_MODELS),
    help="Use the features and method of this model.  [default: counts; live for exported events]",
)
@click.option("--source", metavar="TEXT", help="Where the data came from, to be recorded in the model.")
def train(files: tuple[str, ...], output: Path, like: str | None, source: str | None) -> None:
    """Fit the classifier to labelled series or corrected events.

    Each line is a series with its type, {"values": [20, 17, 7], "before": [0, 0], "type": "emergency"},
    or an event from `replay --json` or `tail --json`. Of a topic's events, the latest counts.
    """
    from detection.classifier.fitting import RECIPES, fit
    from streams.series import read_examples

    if output.exists() and any(Path(file).exists() and output.samefile(file) for file in files):
        raise click.BadParameter("the model would replace the training data", param_hint="--output")
    examples = read_examples(files)
    like = like or ("live" if any(example.exported for example in examples) else "counts")
    types = Counter(example.type for example in examples)
    summary = f"{len(examples)} series ({', '.join(f'{types[kind]} {kind}' for kind in sorted(types))})"
    origin = source or ", ".join(Path(file).name for file in files)
    save_model(fit(examples, RECIPES[like], f"{summary}: {origin}"), output)
    click.echo(f"Wrote {output}: a model like `{like}`, fitted on {summary}.")

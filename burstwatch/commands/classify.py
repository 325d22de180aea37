import sys

import click

from detection.errors import BurstwatchError


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="SERIES.jsonl...")
@click.option(
    "--model",
    "model_name",
    metavar="NAME|FILE",
    help="counts, live, paper-five, paper-three or a file from `train`."
    "  [default: counts; live for exported events]",
)
def classify(files: tuple[str, ...], model_name: str | None) -> None:
    """Type daily series as emergency, popular or general.

    Each line holds `values` and, if known, the days `before`: {"values": [20, 17, 7], "before": [0, 0]}.
    One JSON line is printed for each, with its `type` and `probabilities`, or with an `error`.
    """
    import msgspec

    from detection.classifier.model import likeliest, rounded
    from streams.models import load_model
    from streams.series import SeriesLine, decode_line, numbered_lines

    for_series, for_events = load_model(model_name, for_events=False), load_model(model_name)
    failed = False
    for place, text in numbered_lines(files):
        result: dict[str, object]
        try:
            line = decode_line(place, text, SeriesLine)
        except BurstwatchError as error:
            failed, result = True, {"error": str(error)}
            click.echo(error, err=True)
        else:
            posterior = (for_events if line.series else for_series).posterior(*line.days(), line.alarm_rank)
            names = {key: name for key in ("name", "topic_id") if (name := getattr(line, key)) is not None}
            result = names | {"type": likeliest(posterior), "probabilities": rounded(posterior)}
        click.echo(msgspec.json.encode(result))
    if failed:
        sys.exit(1)

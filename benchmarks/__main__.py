"""Prints the table of docs/benchmarks.md, a row at a time."""

import os
import platform
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import chdir
from pathlib import Path

import click

from benchmarks import cluster, embedded, scaling, summaries
from benchmarks.figures import HEADER, Figure
from benchmarks.inputs import SHAPES, repeated, written
from detection.detector import warm_up
from detection.errors import BurstwatchError
from scripts.services import Unavailable

PARTS = (
    "replay",
    "peers",
    "boards",
    "history",
    "latency",
    "scaling",
    "summary",
    "start",
    "readers",
    "compile",
)


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--peer-python", type=Path, default="benchmarks/peers/.venv/bin/python", show_default=True)
@click.option("--posts", type=click.IntRange(min=20_000), default=500_000, help="In each large input.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Run this part. May be repeated.")
def main(files: Sequence[Path], peer_python: Path, posts: int, only: Sequence[str]) -> None:
    """Time burstwatch and its peers, on generated posts or on FILES. Exits with 1 if a target is missed."""
    peer_python = peer_python.absolute()
    warm_up()
    print(f"{_processor()}, {os.cpu_count()} cores, Python {platform.python_version()}.\n\n{HEADER}")
    missed = False
    with tempfile.TemporaryDirectory(prefix="burstwatch-bench-") as folder, chdir(folder):
        try:
            for figure in _figures(only or PARTS, files, peer_python, posts):
                print(figure, flush=True)
                missed |= figure.is_missed
        except (Unavailable, BurstwatchError) as error:
            raise click.ClickException(str(error)) from None
    sys.exit(missed)


def _figures(
    parts: Collection[str], files: Sequence[Path], peer_python: Path, posts: int
) -> Iterator[Figure]:
    count = None if "replay" in parts else int("peers" in parts)
    inputs = [written(path.name, repeated(path, posts)) for path in files[:count]] or [
        written(name, shape(), posts) for name, shape in list(SHAPES.items())[:count]
    ]
    if "replay" in parts:
        yield from embedded.replay(inputs, peer_python, posts)
    if {"peers", "boards", "history", "latency"} & set(parts):
        with cluster.servers() as servers:
            if "peers" in parts:
                yield from cluster.against_peers(servers, inputs[0])
            if "boards" in parts:
                yield from cluster.many_boards(servers, posts * 2 // 5)
            if "history" in parts:
                yield from cluster.with_history(servers, posts)
            if "latency" in parts:
                yield from cluster.latency(servers, posts)
    if "scaling" in parts:
        yield from scaling.with_posts(posts)
        yield scaling.with_topics()
    if "summary" in parts:
        yield from summaries.summaries(posts)
    if "start" in parts:
        yield from embedded.start_up()
    if "readers" in parts:
        yield from embedded.readers(posts // 25)
    if "compile" in parts:
        yield embedded.first_run()


def _processor() -> str:
    named = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return named.strip("\t :") or platform.machine()


if __name__ == "__main__":
    main()

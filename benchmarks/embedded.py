"""What needs no server: start-up, `replay`, the report, the readers and the cleaner."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure, ratio
from benchmarks.formats import FORMATS
from benchmarks.inputs import Input, forum, written
from benchmarks.processes import BURSTWATCH, PEERS, run
from detection.records import Post
from detection.text import Splitter, pack
from detection.text.markup import RULES
from streams.files import ReadOptions, read_batches


def start_up() -> Iterator[Figure]:
    small = written("small", forum(1, 100), 100).path
    for name, arguments, most in (
        ("`burstwatch --help`", ["--help"], 0.3),
        ("`replay` of 100 posts", ["replay", small], 2),
    ):
        seconds = median(run(*BURSTWATCH, *arguments).wall_seconds for _ in range(3))
        yield Figure(name, seconds, "{:.2f} s", "wall time, median of 3", at_most=most)


def first_run() -> Figure:
    small = written("small", forum(1, 100), 100).path
    cold = run(*BURSTWATCH, "replay", small, variables={"NUMBA_CACHE_DIR": str(Path("cold").resolve())})
    name = "The first run on a machine, which compiles"
    return Figure(name, cold.cpu_seconds, "{:.0f} s", "CPU time", at_most=20)


def replay(inputs: list[Input], peer_python: Path, posts: int) -> Iterator[Figure]:
    for source in inputs:
        yield _against_loop(source, peer_python)

    small = written("small", forum(8, 100), posts // 10)
    plain, reported = (
        run(*BURSTWATCH, "replay", small.path, *flags).cpu_seconds
        for flags in ([], ["--report", "report.html"])
    )
    yield ratio("`replay --report` against `replay`", small.posts / reported, small.posts / plain)


def _against_loop(source: Input, peer_python: Path) -> Figure:
    ours = run(*BURSTWATCH, "replay", "--json", source.path)
    theirs = run(peer_python, PEERS / "count_only.py", source.path)
    assert int(theirs.output) == source.posts
    events = ours.output.count("\n")
    name = f"`replay` against the count-only loop: {source.name} ({source.posts:,} posts, {events:,} events)"
    return ratio(name, source.posts / ours.cpu_seconds, source.posts / theirs.cpu_seconds, at_least=0.8)


def readers(count: int) -> Iterator[Figure]:
    posts = list(islice(forum(8, 100), count))
    for name, (suffix, write) in FORMATS.items():
        path, content = Path(f"sample{suffix}"), write(posts)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        started = time.process_time()
        read = sum(len(batch.records) for batch in read_batches([str(path)], ReadOptions()))
        assert read == len(posts), f"{name}: read {read} of {len(posts)}"
        yield Figure(f"Reading {name}", read / (time.process_time() - started), "{:,.0f} posts/s")
    yield _hostile_text()


def _hostile_text() -> Figure:
    splitter = Splitter()

    def cpu_seconds(text: str) -> float:
        started = time.process_time()
        splitter.split(pack([Post("1", "board", 0, text)]))
        return time.process_time() - started

    units = [
        *(rule.marker for rule in RULES),
        "<a",
        "<a ",
        "[",
        "[" * 250 + "](",
        "&amp;",
        "&a;",
        "a@",
        "字",
        "\n>",
    ]
    cpu_seconds("字")
    worst = max(cpu_seconds(unit * (1_000_000 // len(unit.encode()))) for unit in units)
    source = f"the slowest of {len(units)} patterns"
    return Figure("Splitting a megabyte of unfinished markup", worst * 1000, "{:.0f} ms", source)

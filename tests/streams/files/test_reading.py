import gzip
import json
import os
import random
import sys
import time

import pytest
from xopen import xopen

from detection.errors import BurstwatchError
from detection.records import Forget, Post, Tick
from streams.codec import MAX_RECORD_BYTES, encode_record
from streams.files import ReadOptions, input_file, read_batches, sorting
from streams.files.batches import BATCH_RECORDS

START = 1_700_000_000


def post(number, second=None):
    return Post(str(number), "b", float(START + (number if second is None else second)), "some words")


def lines(records):
    return b"".join(encode_record(record) + b"\n" for record in records)


def write(path, records):
    with xopen(path, "wb", threads=0) as file:
        file.write(lines(records))
    return str(path)


def records(*paths, **options):
    return [record for batch in read_batches(paths, ReadOptions(**options)) for record in batch.records]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(input_file, "BLOCK_BYTES", 500)
    monkeypatch.setattr(sorting, "BATCH_BYTES", 3000)
    monkeypatch.setattr(sorting, "SPILL_BLOCK_BYTES", 1000)


@pytest.mark.parametrize("suffix", ["", ".gz", ".zst", ".bz2", ".xz"])
def test_compression_is_told_from_the_content(tmp_path, suffix):
    posts = [post(1), post(2)]
    write(tmp_path / f"posts{suffix}", posts)
    assert records(str((tmp_path / f"posts{suffix}").rename(tmp_path / "nameless"))) == posts


@pytest.mark.parametrize("seed", range(20))
def test_files_in_any_order_read_as_one_stably_sorted_file(tmp_path, small_blocks, seed):
    rng = random.Random(seed)
    posts = [post(number, rng.randrange(rng.choice([3, 30, 3000]))) for number in range(400)]
    cut = rng.randrange(400)
    if seed % 2:
        posts[:cut] = sorted(posts[:cut], key=lambda post: post.created_at)
    paths = write(tmp_path / "a", posts[:cut]), write(tmp_path / "b.gz", posts[cut:])
    expected = sorted(posts, key=lambda post: post.created_at)
    assert records(*paths, sort_bytes=rng.choice([1, 5_000, 50_000, 10**9])) == expected
    assert records(*paths, as_is=True) == posts


def test_posts_in_order_are_not_spilled(tmp_path, small_blocks, monkeypatch):
    monkeypatch.delattr(sorting, "_write_run")
    posts = [post(number) for number in range(300)]
    paths = write(tmp_path / "a", posts[:100]), write(tmp_path / "b", posts[100:])
    assert records(*paths, sort_bytes=5000) == posts


def test_milliseconds_after_seconds_are_not_mistaken_for_order(tmp_path):
    path = write(tmp_path / "a", [post(2), Post("1", "b", (START + 1) * 1000.0, "some words")])
    assert records(path, sort_bytes=1) == [post(1), post(2)]


@pytest.mark.parametrize("as_is", [False, True])
def test_batches_are_bounded_and_progress_ends_at_the_size(tmp_path, as_is):
    path = write(tmp_path / "a", map(post, range(45_000)))
    progress = []
    batches = list(read_batches([path], ReadOptions(as_is=as_is), lambda *done: progress.append(done)))
    assert max(len(batch.records) for batch in batches) == BATCH_RECORDS
    assert progress == sorted(progress)
    assert progress[-1] == ((tmp_path / "a").stat().st_size,) * 2


def test_one_bad_line_costs_one_post(tmp_path):
    bad = [
        b"{oops",
        b'{"id": 1, "created_at": 1700000000, "text": "x"}',
        b'{"id": 1, "board": "b", "created_at": "soon", "text": "x"}',
        json.dumps({"id": 1, "board": "b", "created_at": time.time() + 900, "text": "x"}).encode(),
        b"x" * (9 * MAX_RECORD_BYTES),
    ]
    path = tmp_path / "a"
    path.write_bytes(lines([post(1)]) + b"\r\n" + b"\n".join(bad) + b"\n" + encode_record(post(2)))
    letters = [letter for batch in read_batches([str(path)], ReadOptions()) for letter in batch.dead_letters]
    assert [(letter.position, letter.reason.split(":")[0]) for letter in letters] == [
        ("line 3", "not_json"),
        ("line 4", "bad_field"),
        ("line 5", "bad_date"),
        ("line 6", "future"),
        ("line 7", "too_large"),
    ]
    assert {letter.source for letter in letters} == {str(path)}
    assert records(str(path)) == [post(1), post(2)]


def test_a_dump_of_the_posts_topic_replays_as_it_is(tmp_path):
    log = [Tick("b", START), post(2), Forget("b", "user17"), post(1), Forget("b")]
    path = write(tmp_path / "log", log)
    assert records(path, as_is=True) == log
    with pytest.raises(BurstwatchError, match="--as-is"):
        records(path)


def test_a_missing_file_is_refused_before_anything_is_read(tmp_path):
    with pytest.raises(BurstwatchError, match="gone: no such file"):
        read_batches([write(tmp_path / "a", [post(1)]), str(tmp_path / "gone")], ReadOptions())


def test_a_cut_archive_is_refused(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(lines(map(post, range(100))))[:-20])
    with pytest.raises(BurstwatchError, match="cut short"):
        records(str(tmp_path / "a.gz"))


def test_a_slow_pipe_holds_nothing_back_and_keeps_its_order(monkeypatch):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end) as stdin, os.fdopen(write_end, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_batches(["-"], ReadOptions())
        for number in (3, 1, 2):
            pipe.write(lines([post(number)]))
            assert next(batches).records == [post(number)]
        pipe.close()
        assert list(batches) == []


def test_boards_are_not_merged_if_one_of_them_is_to_be_forgotten(tmp_path):
    (path := tmp_path / "log.jsonl").write_text(
        '{"board": "a", "burstwatch": "forget", "whole_board": true}\n'
    )
    with pytest.raises(BurstwatchError, match="forget a board"):
        list(read_batches([str(path)], ReadOptions(board="all")))

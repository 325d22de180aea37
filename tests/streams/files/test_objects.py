from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace

from detection.records import Post
from streams.files import ReadOptions
from streams.files.objects import read_frame, read_objects

AT = datetime(2024, 3, 15, 10, tzinfo=UTC)
ROWS = [
    {"Post ID": 2, "Topic": 1, "Date": AT.replace(minute=5), "User": None, "Subject": None, "Body": "Same"},
    {"Post ID": 1, "Topic": None, "Date": AT, "User": "ann", "Subject": "Down", "Body": "Help"},
]
POSTS = [
    Post("1", "forum", AT.timestamp(), "Help", "Down", "1", "ann"),
    Post("2", "forum", AT.timestamp() + 300, "Same", "", "1"),
]


def read(source, **options):
    reader = read_objects if isinstance(source, list) else read_frame
    batches = [*reader(iter(source) if isinstance(source, list) else source, ReadOptions(**options))]
    letters = [(letter.position, letter.reason[:9]) for batch in batches for letter in batch.dead_letters]
    return [post for batch in batches for post in batch.records], letters


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        POSTS[::-1],
        [replace(POSTS[0], created_at=AT, id=np.int64(1)), ROWS[0]],
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).convert_dtypes(),
        pd.DataFrame(ROWS).set_index("Date").tz_convert("Asia/Tokyo"),
        pd.DataFrame(ROWS).astype({"User": "category"}).reindex([0, 7, 1]),
        pd.DataFrame(ROWS).to_dict("records"),
        [dict(row) for _, row in pd.DataFrame(ROWS).convert_dtypes().iterrows()],
        pl.DataFrame(ROWS),
        pl.DataFrame(ROWS).lazy(),
    ],
)
def test_frames_dicts_and_posts_read_alike(source):
    assert read(source) == (POSTS, [])


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame])
def test_the_options_of_files_apply(make):
    rows = [{"Wann": datetime(2024, 3, 15, 19), "id": 1, "text": "x"}]
    options = {"columns": {"created_at": "Wann"}, "date_zone": "Asia/Tokyo", "board": "b"}
    assert read(make(rows), **options) == ([Post("1", "b", AT.timestamp(), "x")], [])


def test_a_dict_needs_no_board_and_may_be_a_sites_own():
    assert read([{"id": 1, "created_at": AT, "text": "x"}])[0][0].board == "forum"
    comment = {"id": "b", "subreddit": "utah", "created_utc": 1710496800, "body": "x", "link_id": "t3_a"}
    [post], _ = read([comment])
    assert (post.id, post.board, post.thread_id) == ("t1_b", "r/utah", "t3_a")


def test_a_bad_item_costs_one_item_and_the_callers_posts_stay_as_they_were():
    posts, letters = read(
        [POSTS[0], 7, replace(POSTS[1], text="\ud800"), replace(POSTS[1], id="")], board="b"
    )
    assert (posts, POSTS[0].board) == ([replace(POSTS[0], board="b")], "forum")
    assert letters == [(f"item {number}", "bad_field") for number in (1, 2, 3)]

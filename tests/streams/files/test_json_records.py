import json
import random
from collections import Counter

import pytest

from detection.records import Forget, Post, Tick
from streams.codec import InvalidRecord, decode_record, encode_record
from streams.files import ReadOptions, read_batches
from streams.files.json_records import RecordReader
from streams.formats.fields import FieldSettings
from streams.formats.rows import USUAL_NAMES
from tests.streams.test_codec import NOON, ODD_VALUES, damaged

OURS = {"id": "1", "board": "help", "created_at": NOON}
THEIRS = {"post_id": 1, "forum": "help", "timestamp": NOON * 1000, "body": "down"}
DISCOURSE = {"id": 1, "topic_id": 2, "post_number": 3, "created_at": "2024-05-03T12:00Z", "cooked": "down"}


def read(item, **fields):
    return RecordReader(FieldSettings(**fields)).decode(json.dumps(item).encode(), NOON)


@pytest.mark.parametrize(
    ("item", "post"),
    [
        (THEIRS, Post("1", "help", NOON, "down")),
        (
            OURS | {"title": "Login", "body": "down", "username": "ann"},
            Post("1", "help", NOON, "down", "Login", "1", "ann"),
        ),
        (
            {"postId": "1", "Channel": {"name": "help"}, "Date": "3 May 2024 12:00", "message": "down"},
            Post("1", "help", NOON, "down"),
        ),
        (
            OURS | {"id": 1.0, "created_at": "3 May 2024 12:00", "text": "down"},
            Post("1", "help", NOON, "down"),
        ),
        (
            {"ID": 8, "post_id": 9, "body": "no", "user": {"id": 4}} | OURS | {"text": "down"},
            Post("1", "help", NOON, "down", author="4"),
        ),
        (DISCOURSE, Post("1", "discourse", NOON, "down", thread_id="2")),
        (
            {"id": "c", "subreddit": "a", "created_utc": NOON, "body": "down", "author": "[deleted]"},
            Post("t1_c", "r/a", NOON, "down"),
        ),
    ],
)
def test_a_producers_own_names_give_the_post_that_a_file_gives(tmp_path, item, post):
    (path := tmp_path / "posts").write_text(json.dumps(item) + "\n")
    assert [one for batch in read_batches([str(path)], ReadOptions()) for one in batch.records] == [post]
    assert read(item) == post


def test_settings_name_other_keys_and_leave_other_producers_and_our_own_records_alone():
    fields = {"text": "Beitrag", "board": "title", "ignore": ("topic",), "date_format": "day-first"}
    german = {"id": 1, "title": "help", "date": "03/05/2024 12:00", "beitrag": "down", "topic": "posts"}
    assert read(german, **fields) == read(THEIRS, **fields) == Post("1", "help", NOON, "down")
    for record in Post("1", "b", NOON, "text", "title"), Tick("b", NOON), Forget("b", "ann"):
        assert read(json.loads(encode_record(record)), **fields) == record


@pytest.mark.parametrize("date", ["2024-05-03T21:00", "3 May 2024 21:00", "2024-05-03T12:00Z", NOON])
@pytest.mark.parametrize(
    "item",
    [
        {"id": 1, "board": "help", "created_at": None, "text": "down", "author": "ann"},
        {"id": 1, "board": "help", "created_at": None, "text": "down", "username": "ann"},
        {"post_id": 1, "forum": "help", "timestamp": None, "body": "down", "user": "ann"},
    ],
)
def test_a_zone_holds_on_kafka_and_in_files_whatever_the_names(tmp_path, item, date):
    item = {key: value or date for key, value in item.items()}
    post, payload = Post("1", "help", NOON, "down", author="ann"), json.dumps(item).encode()
    reader = RecordReader(FieldSettings(date_zone="Asia/Tokyo"))
    assert reader.decode(payload, NOON) == post
    assert reader.decode_all([payload], NOON) in (None, [post])
    for content in payload + b"\n", b"[%s]" % payload:
        (path := tmp_path / "posts").write_bytes(content)
        batches = read_batches([str(path)], ReadOptions(date_zone="Asia/Tokyo"))
        assert [one for batch in batches for one in batch.records] == [post]


def test_a_date_format_does_not_excuse_a_missing_board():
    with pytest.raises(InvalidRecord, match="`board`"):
        read({"id": 1, "created_at": NOON, "text": "down"}, date_format="day-first")


@pytest.mark.parametrize(
    ("item", "reason"),
    [
        ({"id": 1, "created_at": NOON, "text": "down"}, "bad_field: Object missing required field `board`"),
        (
            {"forum": "a", "date": NOON, "Beitrag": "down"},
            r"bad_field: no text column .* \[fields\] text=NAME",
        ),
        (THEIRS | {"timestamp": "03/05/2024"}, r"ambiguous: give a? ?\[fields\] date_format"),
        (THEIRS | {"timestamp": NOON + 601}, "future"),
        (THEIRS | {"forum": "a" * 513}, "too_large"),
        (DISCOURSE | {"post_type": 4}, "hidden"),
        ({"forum": "help", "burstwatch": "forget", "whole_board": True}, "`board`"),
    ],
)
def test_what_cannot_be_read_names_the_cause(item, reason):
    with pytest.raises(InvalidRecord, match=reason):
        read(item)


def test_posts_with_further_keys_take_the_short_cut_once_one_has_been_seen():
    reader, post = RecordReader(), OURS | {"text": "down", "author": "ann"}
    for item in post, post | {"votes": [3], "user_id": 4}, OURS | {"text": "down"}:
        payload = json.dumps(item).encode()
        expected = reader.decode(payload, NOON)
        assert reader.decode_all([payload], NOON) == [expected] == [decode_record(payload)]


def test_a_record_means_the_same_whatever_came_before_and_by_either_way():
    rng, outcomes = random.Random(0), Counter()
    names = [*USUAL_NAMES, "body", "User", "user_id", "topic", "subject", "post_id", "comment_id", "time"]
    names += ["votes", "Text", "Beitrag", "", '"', "other_0"]
    fields = FieldSettings(text="Beitrag", ignore=("topic",))
    reader = RecordReader(fields)

    def outcome(reader, payload):
        try:
            return reader.decode(payload, NOON)
        except InvalidRecord as error:
            return error.label

    for _ in range(3000):
        item = rng.choice([OURS | {"text": "down"}, OURS | {"title": "Down", "author": "ann"}, THEIRS])
        item = item | {
            name: rng.choice([name] * 30 + ODD_VALUES) for name in rng.sample(names, rng.randrange(3))
        }
        payload = damaged(rng) if rng.random() < 0.2 else json.dumps(item).encode()
        short, alone = reader.decode_all([payload], NOON), outcome(RecordReader(fields), payload)
        assert outcome(reader, payload) == alone, payload
        assert short in (None, [alone]), payload
        assert isinstance(alone, str) or outcome(reader, encode_record(alone)) == alone, payload
        outcomes["short" if short else type(alone).__name__] += 1
    assert min(outcomes[kind] for kind in ("short", "Post", "str")) > 300

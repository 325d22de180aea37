import json
from contextlib import suppress
from itertools import product

import pytest
from jsonschema import Draft202012Validator

from burstwatch.demo.playing import PRESENT, finished_forum
from burstwatch.runtime.running import play
from burstwatch.settings import Settings
from detection.records import DAY, Forget, Post
from scripts.schemas import FOLDER, schemas
from state.sqlite import SqliteStore
from streams.codec import InvalidRecord, decode_record
from streams.topics import STREAMS


def validator(name):
    return Draft202012Validator(json.loads((FOLDER / f"{name}.json").read_text()))


def test_the_published_schemas_are_current():
    published = {path: json.loads(path.read_text()) for path in FOLDER.iterdir()}
    assert published == schemas(), "run: python -m scripts.schemas"
    for schema in published.values():
        Draft202012Validator.check_schema(schema)


def test_real_messages_fit_their_schemas():
    sent = {stream: [] for stream in STREAMS}
    posts = finished_forum(seed=0)
    too_old = Post("old", "town", PRESENT - 1000 * DAY, "text")
    listeners = {stream: sent[stream].extend for stream in STREAMS}
    play([[*posts, too_old, Forget("town")]], Settings(follow=("down",)), listeners, SqliteStore())
    sent[STREAMS[0]] = posts
    for stream, messages in sent.items():
        assert messages, stream.name
        check = validator(stream.name)
        for message in messages[-100:]:
            check.validate(json.loads(stream.encode(message)))


@pytest.mark.parametrize(
    "field", ["id", "board", "created_at", "text", "title", "thread_id", "author", "url"]
)
def test_the_post_schema_accepts_what_the_decoder_accepts(field):
    check = validator("posts")
    values = [
        None,
        True,
        [],
        1_700_000_000,
        "1700000000",
        *([] if field == "created_at" else ["", "x" * 513]),
    ]
    for base, value in product([{"text": "hello"}, {"title": "Hello", "extra": 1}], values):
        post = {"id": "1", "board": "b", "created_at": "2024-01-01T00:00Z", **base, field: value}
        decoded = None
        with suppress(InvalidRecord):
            decoded = decode_record(json.dumps(post).encode())
        assert check.is_valid(post) == bool(decoded), post

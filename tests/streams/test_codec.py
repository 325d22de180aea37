import json
import random
from collections import Counter

import pytest

from detection.records import Forget, Post, Tick
from streams.codec import (
    MAX_DEAD_LETTER_BYTES,
    MAX_RECORD_BYTES,
    InvalidRecord,
    decode_record,
    encode_record,
)

NOON = 1_714_737_600.0  # 2024-05-03 12:00 UTC
POST = {"id": "1", "board": "help", "created_at": "2024-05-03T12:00:00Z", "text": "hello"}
ODD_VALUES = [
    *(None, True, 0, -1, 1.5, 1e308, 10**30, [], {}, "", " ", "\0", "\ud800", "x" * 3000, "tick", "forget"),
    *("nan", "inf", "1e999", "9" * 400, "²" * 10, "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", NOON),
]


def payload(**changes):
    return json.dumps(POST | changes).encode()


def forget(**fields):
    return json.dumps({"board": "help", "burstwatch": "forget"} | fields, separators=(",", ":")).encode()


@pytest.mark.parametrize(
    "written",
    [
        "2024-05-03T12:00:00Z",
        "2024-05-03 12:00",
        "2024-05-03T14:00:00+02:00",
        NOON,
        NOON * 1000,
        "1714737600",
    ],
)
def test_dates(written):
    assert decode_record(payload(created_at=written)).created_at == NOON


def test_numbers_become_strings_and_the_rest_is_optional():
    record = decode_record(payload(id=7, author=0, thread_id=None, url="u" * 3000, votes=3))
    assert record == Post("7", "help", NOON, "hello", author="0")


@pytest.mark.parametrize(
    "record",
    [Post("1", "板", NOON, "a\nb", "c", "2", "ann", "u"), Tick("a", NOON), Forget("a"), Forget("a", "ann")],
)
def test_a_record_survives_the_round_trip(record):
    assert decode_record(encode_record(record)) == record


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"", "not_json"),
        (b'{"board": "\xff"}', "not_json: not UTF-8"),
        (b'{"deep": ' + b"[" * 900_000, "not_json"),
        (b"[]", "bad_field"),
        (payload(id=None), "bad_field: `id` is missing"),
        (payload(board=""), "bad_field: `board` is missing"),
        (payload(created_at=None), "bad_field: `created_at` is missing"),
        (payload(text=None), "bad_field: a post needs `text` or `title`"),
        (payload(created_at="yesterday"), "bad_date: 'yesterday'"),
        (payload(created_at=-5), "bad_date"),
        (payload(created_at=NOON + 601), "future"),
        (payload(created_at=NOON + 601, burstwatch="tick"), "future"),
        (payload(author="a" * 513), "too_large"),
        (payload(board="b" * 600_000, burstwatch="tick"), "too_large"),
        (forget(board="b" * 600_000, whole_board=True), "too_large"),
        (forget(author="a" * 600_000), "too_large"),
        (forget(board="", whole_board=True), "bad_field: `board` is empty"),
        (forget(author=""), "bad_field: `author` is empty"),
        (forget(author=None), "bad_field: a request to forget needs"),
        (forget(user="ann"), "bad_field: a request to forget needs"),
        (forget(whole_board=False), "bad_field: a request to forget needs"),
        (forget(whole_board="yes"), "bad_field"),
        (forget(whole_board=True, author="ann"), "bad_field: a request to forget needs"),
        (forget(whole_board=True, author=""), "bad_field: a request to forget needs"),
        (b'{"board": "help", "burstwatch": "forget"}', "bad_field: a request to forget needs"),
        (payload(text="a" * MAX_RECORD_BYTES), "too_large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_says_why_in_a_short_dead_letter(bad, reason):
    with pytest.raises(InvalidRecord) as refusal:
        decode_record(bad, arrived_at=NOON)
    letter = refusal.value.dead_letter("posts", "0:1", bad)
    assert letter.reason.startswith(reason)
    assert len(letter.payload) <= MAX_DEAD_LETTER_BYTES


def test_a_board_is_erased_in_so_many_words():
    assert json.loads(encode_record(Forget("help")))["whole_board"] is True
    assert decode_record(forget(whole_board=True, note="asked by its owner")) == Forget("help")


def test_what_the_first_release_forgot_stays_forgotten():
    """These are the bytes that its `forget` wrote."""
    assert decode_record('{"board":"板 \\"1\\"","burstwatch":"forget"}'.encode()) == Forget('板 "1"')
    assert decode_record(b'{"board":"help","author":"ann","burstwatch":"forget"}') == Forget("help", "ann")


def damaged(rng):
    names = [*POST, "title", "thread_id", "author", "url", "burstwatch"]
    data = bytearray(
        payload(**{name: rng.choice(ODD_VALUES) for name in rng.sample(names, rng.randrange(3))})
    )
    for _ in range(rng.choice((0, 0, 1, 3))):
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choices(b'{}[]":,\\u09-e.TZ+\xff\xc3\0', k=rng.randrange(3))
    return bytes(data)


def test_any_payload_is_refused_with_a_reason_or_can_be_passed_on():
    rng = random.Random(1)
    outcomes = Counter()
    for _ in range(30_000):
        data = damaged(rng)
        try:
            record = decode_record(data, arrived_at=NOON)
        except InvalidRecord as error:
            outcomes[error.label] += 1
            assert len(str(error).encode()) < 400, data
        else:
            outcomes[type(record).__name__] += 1
            assert decode_record(encode_record(record)) == record, data
    labels = {"not_json", "bad_field", "bad_date", "too_large", "future"}
    assert set(outcomes) == {"Post", "Tick", "Forget"} | labels


@pytest.mark.parametrize("field", ["id", "board", "created_at", "unknown"])
@pytest.mark.parametrize("unit", [b"9", b"[", b'{"a":', b"0e"])
def test_a_megabyte_of_one_token_is_a_record_or_a_refusal(field, unit):
    data = payload(**{field: "HERE"}).replace(b'"HERE"', unit * (900_000 // len(unit)))
    if (field, unit) == ("unknown", b"9"):
        assert decode_record(data).id == "1"
    else:
        with pytest.raises(InvalidRecord):
            decode_record(data)

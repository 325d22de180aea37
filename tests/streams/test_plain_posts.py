import json
import random

import pytest

from streams.codec import decode_record
from streams.plain_posts import decode_plain_posts

NOW = 1_800_000_000
USUAL = {"id": "1", "board": "b", "created_at": "2024-03-02T10:00:00Z", "text": "words"}
NAMES = ["", "a", "é" * 512, "é" * 513, 0, 17, 10**600, 1.5, None, True, []]
ODD = {
    **dict.fromkeys(("id", "board", "thread_id", "author"), NAMES),
    **dict.fromkeys(("text", "title", "url"), ("", None, "x" * 2048, "x" * 2049, "x" * 10**6, 5)),
    "burstwatch": [None, "tick", "forget"],
    "created_at": [
        *(0, -1, NOW, NOW + 601, NOW * 1000, 1e30, None, "", "soon", str(NOW), "1701012300112"),
        *("2024-03-02", "2024-03-02 10:00", "2024-03-02T10:00:00.9999999+05:30", "202403020100Z"),
        *("1969-12-31T23:59:59Z", "9999-01-01T00:00:00Z", "0001-01-01T00:00:00+14:00"),
    ],
}


@pytest.mark.parametrize("usual_time", [USUAL["created_at"], NOW - 0.5])
def test_the_short_cut_never_differs_from_the_long_way(usual_time):
    rng = random.Random(0)
    taken = 0
    for _ in range(1000):
        items = [USUAL | {"created_at": usual_time} for _ in range(2)]
        for field in rng.sample(list(ODD), rng.randrange(1, 3)):
            rng.choice(items)[field] = rng.choice(ODD[field])
        payloads = [json.dumps(item).encode() for item in items]
        if posts := decode_plain_posts(payloads, NOW):
            assert posts == [decode_record(payload, NOW) for payload in payloads]
            taken += 1
    assert 200 < taken < 800

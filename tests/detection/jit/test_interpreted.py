"""With compiling switched off, the same code gives the same results."""

import os
import pickle
import subprocess
import sys
from math import inf, log

import numpy as np
import pytest

from detection.jit.compiled import compiled
from detection.jit.interpreted import entry_point
from detection.records import DAY, HOUR, Tick
from tests.boards import BOARD, NOW, alerts, by_time, detector, replies, threads, usual

ROW = np.dtype([("byte", "u1"), ("key", "u8"), ("bytes", "u1", 2), ("inner", [("share", "f4")])])
BYTES = np.array([200], np.uint8)


def arithmetic(rows):
    row, made = rows[0], np.zeros(1, np.uint8)
    made[0] = 255
    widened = row.byte + BYTES[0], row.bytes[1] << 8, made[0] + 1, row.inner.share * 0.1
    row.byte += 100
    row.key *= np.uint64(2**40)
    row.bytes[0] = row.key
    rows[1] = row
    return widened, (row.byte > 0) + (row.byte > 1), log(rows[1].bytes[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("way", [compiled, entry_point])
def test_numbers_widen_when_they_are_read_and_wrap_around_when_they_are_written(way):
    rows = np.array([(200, 2**40 + 1, (1, 3), (0.5,))] * 2, ROW)
    assert way(arithmetic)(rows) == ((400, 768, 256, 0.05), 2, -inf)
    assert rows.tobytes() == np.array([(44, 2**40, (0, 3), (0.5,))] * 2, ROW).tobytes()


UNCOMPILED = """
import pickle, sys
from numba.core.dispatcher import Dispatcher
from tests.boards import detector

Dispatcher.compile = lambda self, _: exit(f"compiled {self.py_func.__name__}")
pickle.dump(detector().process(pickle.load(sys.stdin.buffer)).topics, sys.stdout.buffer)
"""


def test_a_small_board_gives_the_same_topics():
    outage = [
        *threads(
            "Site is down | <p>I get error 503 &amp; cannot log in</p>",
            "Cannot log in, is the server down? | The login page has shown 503 since this morning",
            "Login broken | > quoted\nServer error 503 when I log in, see https://example.com/a",
            start=NOW,
        ),
        *replies("t0", "Same here, it is down", "Me too, still down", "Down for me as well", start=NOW),
    ]
    for post in outage:
        post.board = BOARD
    records = [*by_time([*usual(NOW - 6 * DAY, NOW + HOUR, 8), *outage]), Tick(BOARD, NOW + 2 * DAY)]
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", UNCOMPILED],
        input=pickle.dumps(records),
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
    topics = detector().process(records).topics
    assert alerts(topics) and pickle.loads(done.stdout) == topics

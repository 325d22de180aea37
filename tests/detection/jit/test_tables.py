import numpy as np
import pytest

from detection.jit.compiled import compiled
from detection.jit.tables import _SPREAD, NONE, find, intern, keyed, reserve, used

ROW = np.dtype([("key", "u8")])


@compiled
def interned(table, key):
    return intern(table, key)


@compiled
def found(table, key):
    return find(table, key)


def keys_with_hashes(hashes):
    return np.array(hashes, np.uint64) * np.uint64(pow(int(_SPREAD), -1, 2**64))


@pytest.mark.parametrize(
    "keys",
    [
        np.random.default_rng(0).integers(0, 2**64, 3000, dtype=np.uint64),
        # These all start at the last slot and have the same tag, the largest.
        keys_with_hashes([number << 56 | (1 << 56) - 1 for number in range(256)]),
        keys_with_hashes(range(256)),
    ],
    ids=["random", "same slot and tag", "zero tags"],
)
def test_a_growing_table_finds_what_a_dictionary_would(keys):
    table, rows = keyed(ROW), {}
    for key in np.random.default_rng(1).choice(keys, 2 * len(keys)):
        table, is_new = reserve(table, 1), key not in rows
        assert found(table, key) == rows.get(key, NONE)
        assert interned(table, key) == (rows.setdefault(key, len(rows)), is_new)
    assert list(used(table)["key"]) == list(rows)

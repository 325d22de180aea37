import copy
from typing import NamedTuple

import numpy as np
import pytest

from detection.jit.compiled import compiled
from detection.jit.references import by_reference
from detection.jit.tables import Table, append, table


class Numbers(NamedTuple):
    count: int
    factor: float


@by_reference
class Whole(NamedTuple):
    is_on: bool
    grid: np.ndarray
    numbers: Numbers
    found: Table


@compiled
def read(whole, row):
    whole.found.rows[append(whole.found)] = whole.grid[row].sum()
    return whole.is_on, whole.grid[row, 1, 2], whole.grid.shape, whole.numbers.count, whole.numbers.factor


def example(dtype=np.int16):
    return Whole(True, np.arange(24, dtype=dtype).reshape(2, 3, 4), Numbers(-7, 0.5), table(np.int64, 4))


def test_compiled_code_reads_every_kind_of_field_and_writes_to_the_same_arrays():
    whole = example()
    assert read(whole, 1) == (True, 18, (2, 3, 4), -7, 0.5)
    assert (whole.found.rows[0], whole.found.size[0]) == (sum(range(12, 24)), 1)


def test_other_types_in_the_same_fields_get_code_of_their_own():
    assert read(example(), 1)[1] == read(example(np.float32), 1)[1] == 18


@pytest.mark.parametrize(
    "copied",
    [copy.deepcopy, lambda whole: whole._replace(found=table(np.int64, 4))],
    ids=["deep", "replaced"],
)
def test_a_copy_does_not_write_to_the_original(copied):
    whole = example()
    read(whole, 0)
    other = copied(whole)
    read(other, 1)
    assert whole.found.size[0] == 1
    assert other.found.rows[other.found.size[0] - 1] == sum(range(12, 24))


def test_an_array_with_gaps_is_refused():
    whole = example()
    with pytest.raises(TypeError, match=r"Whole\.grid is not contiguous"):
        read(whole._replace(grid=whole.grid[:, :, ::2]), 0)

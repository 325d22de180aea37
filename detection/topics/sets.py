"""Small arrays as sets. numpy's own calls for this spend ten times as long on choosing a method."""

import numpy as np
from numpy.typing import NDArray

from detection.jit.tables import Rows


def is_among(values: Rows, others: Rows) -> NDArray[np.bool_]:
    ordered = np.sort(others)
    return ordered.searchsorted(values) < ordered.searchsorted(values, "right")


def union(*arrays: Rows) -> Rows:
    """In order, and each value once."""
    values = np.concatenate(arrays)
    values.sort()
    return values.compress(np.append(True, values[1:] != values[:-1])[: len(values)])

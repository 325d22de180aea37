"""Short names for the types of plain arrays."""

import numpy as np
from numpy.typing import NDArray

# Mostly the numbers of rows in a table.
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
# With two dimensions.
Matrix = Floats

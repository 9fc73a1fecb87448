"""Array aliases and shared constants. Inside the product, label 1 is fake and 0 is real."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Json = dict[str, Any]

LABEL_NAMES = ("real", "fake")
#: The false-positive rate of every statistical test.
SIGNIFICANCE_LEVEL = 0.05

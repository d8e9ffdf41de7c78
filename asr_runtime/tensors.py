"""Names for the array types that pass between the stages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

# Every stage after reading works on mono samples at this rate, in Hz.
SAMPLE_RATE = 16_000
# Added to an attention score to hide its key. Finite, so that it also fits float16.
MASKED = -1e4

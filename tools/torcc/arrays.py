"""Array types, and the size of the blocks in which large arrays are streamed."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Indices = NDArray[np.intp]
SMALLEST_BLOCK = 1 << 21  # elements; less would only cost time


def pair_count(functions: int) -> int:
    return functions * (functions + 1) // 2


def block_elements(functions: int) -> int:
    """A few blocks are alive at once, where an SCF with DIIS holds about 35 square matrices."""
    return max(6 * functions**2, SMALLEST_BLOCK)


def slices(count: int, step: int) -> Iterator[slice]:
    step = max(step, 1)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))

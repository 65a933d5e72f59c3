"""Memory for kernels."""

from __future__ import annotations

import ctypes
import math

import numpy as np
from numpy.typing import DTypeLike

from netc.embedded.columns import Array

CACHE_LINE = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """An array that shares no cache line: not between two of its vectors, nor with another thread."""
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    memory = np.zeros(size * np.dtype(dtype).itemsize + 2 * CACHE_LINE, np.uint8).data
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    return np.ndarray(shape, dtype, memory, -address % CACHE_LINE)

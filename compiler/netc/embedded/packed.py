"""Large arrays in source text."""

from __future__ import annotations

import base64
import zlib

import numpy as np

from netc.embedded.columns import Array


def unpack_array(dtype: str, shape: tuple[int, ...], text: str) -> Array:
    """An array from its little-endian bytes, compressed and in base 64."""
    data = zlib.decompress(base64.b64decode(text))
    return np.frombuffer(data, np.dtype(dtype).newbyteorder("<")).astype(dtype).reshape(shape)

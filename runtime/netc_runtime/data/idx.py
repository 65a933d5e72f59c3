"""IDX, the format of MNIST: two zero bytes, a type, a rank, big-endian sizes, then the elements."""

import math
import struct

import numpy as np

from netc_runtime.data.request import Array

TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_RANK = 32


def parse_idx(data: bytes, label: str) -> Array:
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in TYPES or not 1 <= data[3] <= MAX_RANK:
        raise ValueError(f"{label} is not an IDX file: it starts with the bytes {data[:4].hex(' ')}")
    dtype, start = np.dtype(TYPES[data[2]]), 4 + 4 * data[3]
    if len(data) < start:
        raise ValueError(f"{label} is cut short inside its header")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    if 0 in shape:
        raise ValueError(f"{label} holds no data: its shape is {list(shape)}")
    needed = math.prod(shape) * dtype.itemsize
    if len(data) - start != needed:
        raise ValueError(
            f"{label} is damaged or cut short: its shape {list(shape)} takes {needed:,} bytes,"
            f" and it has {len(data) - start:,}"
        )
    return np.frombuffer(data, dtype, offset=start).reshape(shape).astype(dtype.newbyteorder("="), copy=False)

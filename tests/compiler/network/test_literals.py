import numpy as np
import pytest

from netc.embedded.packed import unpack_array
from netc.emit.literals import WIDTH, literal


def read_back(value):
    text = literal(value)
    assert max(map(len, text.splitlines())) <= WIDTH
    return eval(text, {"np": np, "unpack_array": unpack_array})


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, bool])
@pytest.mark.parametrize("shape", [(), (0, 3), (7,), (16, 16), (40, 50)])
def test_arrays_keep_their_bits(dtype, shape):
    random = np.random.default_rng(0)
    array = np.asarray(random.normal(size=shape) * 10.0 ** random.integers(-30, 8, shape)).astype(dtype).T
    result = read_back(array)
    assert (result.dtype, result.shape, result.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_special_numbers_keep_their_bits():
    for array in np.array([1 / 3, 1e-300, 5e-324, 0, -np.inf, np.nan]), np.array([-0.0, 0.0], np.float32):
        assert read_back(array).tobytes() == array.tobytes()


def test_text_stays_text():
    value = {
        '"); import os': ("it's", "a\nb", "\\", "'\"", "größe\u2028"),
        "one": (1,),
        "many": list(range(99)),
    }
    assert read_back(value) == value

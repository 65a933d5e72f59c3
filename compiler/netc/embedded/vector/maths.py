"""Exponentials and logarithms of tiles, to within a few units in the last place."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from netc.embedded.functions import polynomial_at

# The first part of log 2 has so few bits that its product with any exponent is exact.
LOG2_HIGH = 355 / 512
LOG2_LOW = -2.1219444005469058277e-4


def float_format(x: Any) -> tuple[Any, int, int]:
    """The integer type of the same size, the bits after the point, and the exponent's bias."""
    return (np.int32, 23, 127) if x.dtype == np.float32 else (np.int64, 52, 1023)


def split_exponential(x: Any) -> tuple[Any, Any]:
    """An integer `n` and a small `p` such that `exp(x)` is `2 ** n * (1 + p)`."""
    integer, bits, _ = float_format(x)
    rounder = 1.5 * 2.0**bits  # Adding it leaves the nearest integer in the low bits.
    shifted = x * (1 / math.log(2)) + rounder
    whole = shifted - rounder
    rest = x - whole * LOG2_HIGH - whole * LOG2_LOW
    series = [1 / math.factorial(k) for k in range(1, 8 if bits == 23 else 14)]
    n = shifted.view(integer) - int(x.dtype.type(rounder).view(integer))
    return n, rest * polynomial_at(rest, series)


def power_of_two(n: Any, like: Any) -> Any:
    _, bits, bias = float_format(like)
    return ((n + bias) << bits).view(like.dtype)


def tile_exp(x: Any) -> Any:
    _, bits, bias = float_format(x)
    limit = (bias + bits + 2) * math.log(2)
    n, p = split_exponential(np.minimum(np.maximum(x, -limit), limit))
    # Two factors, so that the product itself underflows or overflows where it should.
    return (1 + p) * power_of_two(n >> 1, x) * power_of_two(n - (n >> 1), x)


def tile_tanh(x: Any) -> Any:
    n, p = split_exponential(2 * np.minimum(np.abs(x), 20))  # From 20 on, tanh rounds to 1.
    scale = power_of_two(n, x)
    exp_minus_one = p * scale + (scale - 1)
    return np.copysign(exp_minus_one / (exp_minus_one + 2), x)


def tile_log(x: Any) -> Any:
    integer, bits, _ = float_format(x)
    subnormal = x < np.finfo(x.dtype).tiny
    pattern = np.where(subnormal, x * 2.0**bits, x).view(integer)
    exponent = (pattern - int(x.dtype.type(math.sqrt(0.5)).view(integer))) >> bits
    near_one = (pattern - (exponent << bits)).view(x.dtype)
    s = (near_one - 1) / (near_one + 1)
    series = s * polynomial_at(s * s, [2 / k for k in range(1, 10 if bits == 23 else 22, 2)])
    result = np.where(subnormal, exponent - bits, exponent).astype(x.dtype) * math.log(2) + series
    return np.where((x > 0) & (x < np.inf), result, np.where(x == 0, -np.inf, np.where(x < 0, np.nan, x)))


def tile_log1p(x: Any) -> Any:
    rounded = 1 + x
    return np.log(rounded) + np.where(np.abs(x) < 1, (x - (rounded - 1)) / rounded, 0)


TILE_MATHS: dict[Any, Callable[..., Any]] = {
    np.exp: tile_exp,
    np.tanh: tile_tanh,
    np.log: tile_log,
    np.log1p: tile_log1p,
}

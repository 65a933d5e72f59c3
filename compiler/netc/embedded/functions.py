"""Elementwise functions that NumPy lacks. Each runs on arrays, and on the Numba target's vector tiles."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def softplus(x: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def polynomial_at(x: Any, coefficients: list[float]) -> Any:
    """Coefficients run from the constant term up."""
    result = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        result = result * x + coefficient
    return result


@cache
def erfc_coefficients(degree: int) -> list[float]:
    """`erfc(x) * exp(x * x)` on [0, 6] as a polynomial in `9 / (3 + x) - 2`, where it is nearly straight."""

    def scaled(points: Any) -> Any:
        return np.array([math.erfc(x) * math.exp(x * x) for x in 9 / (points + 2) - 3])

    fitted = np.polynomial.Chebyshev.interpolate(scaled, degree)
    return [float(each) for each in fitted.convert(kind=np.polynomial.Polynomial).coef]


def erf(x: Any) -> Any:
    size = np.minimum(np.abs(x), 6)  # From 6 on, erf rounds to 1.
    scaled = polynomial_at(9 / (3 + size) - 2, erfc_coefficients(8 if x.dtype == np.float32 else 18))
    return np.sign(x) * (1 - scaled * np.exp(-size * size))


def scramble(bits: Any) -> Any:
    """Mixes 32 bits, with the multipliers of MurmurHash3's last step."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


def noise_key(seed: Any, row: Any) -> Any:
    """What makes the noise of one row in one update. Both arguments are uint32 arrays."""
    return scramble(scramble(seed) ^ row)


def uniform_noise(key: Any, stream: int, element: Any, dtype: Any) -> Any:
    """A number in [0, 1) that depends only on its arguments, so batching and threads cannot change it."""
    bits = scramble(scramble(key + stream) + element * 0x9E3779B9)
    return (bits >> 8).astype(dtype) * 2.0**-24

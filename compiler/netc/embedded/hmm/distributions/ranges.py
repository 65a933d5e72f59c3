"""The values that an argument of a distribution may take."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from netc.embedded.columns import Array

# Probabilities this close to summing to 1 are renormalised, unless they are off by rounding alone.
SUM_TOLERANCE = 0.002
SUM_ROUNDING = 1e-12


class HmmRange(NamedTuple):
    wording: str
    holds: Callable[[Array], np.bool_ | bool]


def is_covariance(matrix: Array) -> bool:
    if not (np.diag(matrix) > 0).all():
        return False
    correlations = matrix / np.outer(*[np.sqrt(np.diag(matrix))] * 2)
    return bool(np.allclose(correlations, correlations.T) and np.linalg.eigvalsh(correlations)[0] > 1e-15)


def renormalised(values: Array, sums: Array) -> Array:
    is_off = abs(sums - 1) > SUM_ROUNDING
    return values / np.where(is_off, sums, 1) if is_off.any() else values


ANY_NUMBER = HmmRange("finite", lambda values: True)
POSITIVE_NUMBER = HmmRange("positive", lambda values: (values > 0).all())
NON_NEGATIVE_NUMBER = HmmRange("zero or more", lambda values: (values >= 0).all())
ONE_CHANCE = HmmRange("between 0 and 1", lambda values: ((values >= 0) & (values <= 1)).all())
ALL_CHANCES = HmmRange(
    "probabilities that sum to 1",
    lambda values: values.min() >= 0 and abs(values.sum() - 1) <= SUM_TOLERANCE,
)
COVARIANCE_MATRIX = HmmRange("a symmetric, positive definite matrix", is_covariance)

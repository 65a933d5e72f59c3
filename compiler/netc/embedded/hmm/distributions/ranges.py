"""The values that an argument of a distribution may take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from netc.embedded.columns import Array

# Probabilities this close to summing to 1 are renormalised, unless they are off by rounding alone.
SUM_TOLERANCE = 0.002
SUM_ROUNDING = 1e-12


class HmmRange(NamedTuple):
    wording: str
    holds: Callable[[Array], Any]

    def admits(self, values: Array) -> bool:
        """Takes one argument, or a stack of them."""
        return bool(np.isfinite(values).all() and np.all(self.holds(values)))


def are_chances(values: Array) -> Any:
    return values.min() >= 0 and abs(values.sum(axis=-1) - 1) <= SUM_TOLERANCE


def is_covariance(matrix: Array) -> Any:
    variances = np.diagonal(matrix, axis1=-2, axis2=-1)[..., None]
    if not (variances > 0).all():
        return False
    correlations = matrix / np.sqrt(variances) / np.sqrt(variances).mT
    return np.allclose(correlations, correlations.mT) and np.linalg.eigvalsh(correlations) > 1e-15


def renormalised(values: Array, sums: Array) -> Array:
    is_off = abs(sums - 1) > SUM_ROUNDING
    return values / np.where(is_off, sums, 1) if is_off.any() else values


ANY_NUMBER = HmmRange("finite", lambda values: True)
POSITIVE_NUMBER = HmmRange("positive", lambda values: values > 0)
NON_NEGATIVE_NUMBER = HmmRange("zero or more", lambda values: values >= 0)
ONE_CHANCE = HmmRange("between 0 and 1", lambda values: (values >= 0) & (values <= 1))
ALL_CHANCES = HmmRange("probabilities that sum to 1", are_chances)
COVARIANCE_MATRIX = HmmRange("a symmetric, positive definite matrix", is_covariance)

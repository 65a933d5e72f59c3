from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from netc.embedded.columns import Array
from netc.embedded.hmm.distributions.base import (
    ElementwiseDistribution,
    HmmArguments,
    floored,
    weighted_means,
)
from netc.embedded.hmm.distributions.ranges import NON_NEGATIVE_NUMBER

SMALL_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(256)])


def log_factorial(counts: Array) -> Array:
    """From a table, and past its end by Stirling's series, which is exact to rounding there."""
    logs = SMALL_LOG_FACTORIALS.take(counts.astype(np.intp), mode="clip")
    large = counts >= len(SMALL_LOG_FACTORIALS)
    n = counts[large]
    logs[large] = (n + 0.5) * np.log(n) - n + math.log(math.tau) / 2 + 1 / (12 * n) - 1 / (360 * n**3)
    return logs


class PoissonDistribution(ElementwiseDistribution):
    arguments: ClassVar = {"rate": NON_NEGATIVE_NUMBER}
    support = "a count"

    def outside(self, x: Array) -> Array:
        return np.asarray((x < 0) | (x != np.floor(x)))

    def features(self, x: Array) -> Array:
        return np.stack([x, np.where(self.outside(x), np.inf, log_factorial(x))], axis=-1)

    def coefficients(self, rate: Array) -> tuple[Array, ...]:
        return rate, np.log(rate)

    def log_density(self, x: Any, log_orders: Any, rate: Any, log_rate: Any) -> Any:
        return np.where(x > 0, x * log_rate, 0.0) - rate - log_orders

    def settle(self, argument: str, ratio: Array, sums: Array, old: HmmArguments) -> tuple[Array, Any]:
        # A state that saw only zeros must not make every other count impossible.
        return floored(ratio, 1e-12, old["rate"])[0], False

    def guess(self, x: Array, weights: Array, size: int, random: np.random.Generator) -> HmmArguments:
        return {"rate": weighted_means(x, weights, 1.0).clip(1e-3)}

    def sample(self, random: np.random.Generator, states: Array, **arguments: Array) -> Array:
        return np.asarray(random.poisson(arguments["rate"][states]))
